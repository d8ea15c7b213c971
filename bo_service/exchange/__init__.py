"""Histories in and out: other tuners' files, tables, and our own exports."""

from bo_service.exchange.exporting import export_study
from bo_service.exchange.findings import UnsettledError
from bo_service.exchange.importing import Imported, import_study

__all__ = ["Imported", "UnsettledError", "export_study", "import_study"]
