"""Which of a file's columns or arrays hold the states, the actions and so on."""

import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeAlias

from bo_agents.logs.log import LogError

Columns: TypeAlias = Mapping[str, str | Sequence[str]] | str | None
"""The user's own names: {"obs": ["heat", "load_*"]}, or the text "obs=heat+load_*, action=move"."""

# Earlier names win, where a file has several.
ALIASES = {
    "next_obs": "next_obs next_observation next_observations next_state next_states new_obs "
    "obs_next state_next next_s sp",
    "obs": "obs observation observations state states s",
    "prob": "prob probs probability probabilities action_probs",
    "action": "action actions acts act a",
    "reward": "reward rewards rews rew r",
    "action_prob": "action_prob action_probability propensity",
    "episode": "episode episode_id episodes eps_id ep trajectory traj_id",
    "episode_start": "episode_start episode_starts is_first",
    "step": "step timestep time_step t",
    "terminated": "terminated terminations termination is_terminal",
    "truncated": "truncated truncations truncation timeout timeouts time_out",
    "done": "done dones terminal terminals",
}
VECTORS = ("next_obs", "obs", "prob")
TWINS = ("next_{}", "{}_next")
REQUIRED = ("obs", "action", "reward")


@lru_cache(maxsize=2**14)
def plain(name: str) -> str:
    """`Next Obs[0]` and `nextObs.0` are `next_obs_0`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()).strip("_")


def parse_columns(columns: Columns) -> dict[str, list[str]]:
    if isinstance(columns, str):
        pairs = [part.partition("=") for part in columns.split(",") if part.strip()]
        columns = {role.strip(): names.split("+") for role, _, names in pairs}
    for role in columns or {}:
        if role not in ALIASES:
            raise LogError(f"columns: {role!r} is not a role. Use {', '.join(ALIASES)}.")
    return {
        role: [name.strip() for name in ([names] if isinstance(names, str) else names)]
        for role, names in (columns or {}).items()
    }


def assign(names: Sequence[str], columns: Columns) -> dict[str, list[str]]:
    """The names that hold each role: first those that the user gave, then the customary ones."""
    roles = _given(names, parse_columns(columns))
    for role, aliases in ALIASES.items():
        taken = {name for held in roles.values() for name in held}
        free = [name for name in names if name not in taken]
        found = (_customary(alias, free, role) for alias in aliases.split())
        if role not in roles and (first := next(filter(None, found), None)):
            roles[role] = first
    if "obs" in roles and "next_obs" not in roles:
        known = {plain(name): name for name in names}
        for form in TWINS:
            twins = [form.format(plain(name)) for name in roles["obs"]]
            if known.keys() >= set(twins):
                roles["next_obs"] = [known[twin] for twin in twins]
    elif "obs" in roles:
        roles["next_obs"] = _paired(roles["obs"], roles["next_obs"])
    if missing := [role for role in REQUIRED if not roles.get(role)]:
        raise LogError(
            f"nothing is named {' or '.join(missing)}; the names are {listed(names)}. Say which "
            f'to use, as in columns = {{ {missing[0]} = "my_name" }}.'
        )
    return {role: held for role, held in roles.items() if held}


def _paired(states: Sequence[str], next_states: list[str]) -> list[str]:
    """The next state's columns in the state's order, where their names tell which is which."""
    prefix = "|".join(sorted(f"{ALIASES['next_obs']} {ALIASES['obs']}".split(), key=len)[::-1])
    ends = {name: re.sub(rf"^({prefix})_", "", plain(name)) for name in (*states, *next_states)}
    by_end = {ends[name]: name for name in next_states}
    if len(by_end) == len(next_states) and sorted(by_end) == sorted(ends[name] for name in states):
        return [by_end[ends[name]] for name in states]
    return next_states


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name[:40] for name in names[:most]) + more


def _given(names: Sequence[str], given: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """A wildcard leaves alone what a narrower pattern matches, and other roles' customary names."""
    matches = {
        (role, pattern): [pattern]
        if pattern in names
        else [n for n in names if fnmatchcase(n, pattern)]
        for role, patterns in given.items()
        for pattern in patterns
    }
    owners: dict[str, str] = {}
    for role, pattern in sorted(matches, key=lambda key: (key[1] not in names, len(matches[key]))):
        if pattern not in names:
            others = _customary_elsewhere(role, names, given)
            free = (name for name in matches[role, pattern] if name not in others)
            matches[role, pattern] = [name for name in free if owners.get(name, role) == role]
        if not matches[role, pattern]:
            raise LogError(f"columns: {role} = {pattern!r} matches none of {listed(names)}.")
        owners |= dict.fromkeys(matches[role, pattern], role)
    return {
        role: [name for pattern in patterns for name in matches[role, pattern]]
        for role, patterns in given.items()
    }


def _customary_elsewhere(role: str, names: Sequence[str], given: Collection[str]) -> set[str]:
    """A one-letter name is as likely to be part of a state."""
    others = [other for other in ALIASES if other != role and other not in given]
    aliases = "|".join(a for other in others for a in ALIASES[other].split() if a[1:])
    patterns = [aliases]
    if role == "obs" and "prob" in others:
        patterns.append(rf"({ALIASES['prob'].replace(' ', '|')})_?\d+")
    found = {name for name in names if re.fullmatch("|".join(patterns), plain(name))}
    if role == "obs" and "next_obs" in others:
        twins = {form.format(plain(name)) for form in TWINS for name in names}
        found.update(name for name in names if plain(name) in twins)
        for alias in ALIASES["next_obs"].split():
            found.update(_customary(alias, names, "next_obs"))
    return found


def _customary(alias: str, names: Sequence[str], role: str) -> list[str]:
    names = [name for name in names if plain(name).startswith(alias)]
    if exact := [name for name in names if plain(name) == alias]:
        return exact
    if role not in (*VECTORS, "action"):
        return []
    numbered = {n: m[1] for n in names if (m := re.fullmatch(rf"{alias}_?(\d+)", plain(n)))}
    found = sorted(numbered, key=lambda name: int(numbered[name]))
    if role in VECTORS and len(alias) > 2:
        worded = [n for n in names if plain(n).startswith(f"{alias}_") and n not in numbered]
        # A state's columns keep the file's order, in which the user will pass them to the policy.
        found += sorted(worded, key=plain) if role == "prob" else worded
    return found
