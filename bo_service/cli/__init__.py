"""Arguments and printing. Commands import what they need when they run, so that help is quick."""

import sys

from bo_service.core.collector import spare_the_collector
from bo_service.core.errors import InputError, StudyError


def main() -> None:
    spare_the_collector()
    from bo_service.cli.app import app

    try:
        app(prog_name="bo-service")
    except KeyboardInterrupt:
        sys.exit(130)
    except (InputError, StudyError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
