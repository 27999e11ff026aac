"""Builds `Settings` from a TOML file, the environment and flags, each overriding the last.

A port's or an upstream's key may stand at a level above, where it is the default for all below.
A file with no `[[port]]` therefore describes one port in the words of the flags.
"""

import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import msgspec

from assay_kernels import UnknownAlgorithmError
from assay_proxy.config.settings import (
    Endpoint,
    Limits,
    Network,
    PortSettings,
    Secret,
    Settings,
    UpstreamSettings,
)
from assay_stratum.text import printable

LONGEST_FILE = 1024 * 1024

Table = dict[str, Any]
T = TypeVar("T", bound=msgspec.Struct)

_SECRETS = {"url", "node", "password", "miner_password", "http_token", "nats"}
_PATHS = {"data_dir", "ca_file", "cookie_file", "tls_certificate", "tls_key"}
_LISTS = {"upstream", "record", "proxy_protocol_from", "allow_addresses", "allow_workers"}
_WORDS = {"log_format", "log_level", "version_bits", "device"}

_UPSTREAM_KEYS = set(UpstreamSettings.__struct_fields__)
_UPSTREAM_DEFAULTS = _UPSTREAM_KEYS - {"url", "multiplier"}
_PORT_KEYS = {*PortSettings.__struct_fields__, "node"} | _UPSTREAM_DEFAULTS
_TOP_KEYS = set(Settings.__struct_fields__) | _PORT_KEYS

# What a web page or a word processor makes of spaces and quotes.
_LOOKALIKES = "\u00a0\u2018\u2019\u201c\u201d"

_NEED_RESTART = ("http", "http_token", "device", "data_dir", "ledger", "nats", "workers")
_PORT_NEEDS_RESTART = ("name", "resolved_algorithm", "unsplit", "extranonce2_size")


class ConfigError(Exception):
    """The settings cannot be used. The message names the key, and never shows a secret."""


def load(file: Path | None, environment: Mapping[str, str], flags: Table) -> Settings:
    folder = file.parent if file else Path()
    top = _tidy(_read_toml(file) if file else {}, _TOP_KEYS, "", folder)
    overrides = _tidy(_from_environment(environment), _TOP_KEYS, "", Path())
    overrides |= _tidy(flags, _TOP_KEYS, "", Path())

    limits = _tidy(top.get("limits", {}), Limits.__struct_fields__, "limits.", folder)
    for key in Limits.__struct_fields__:
        if value := environment.get(f"ASSAY_LIMITS_{key.upper()}"):
            limits[key] = value
    tables = _listed(top.get("port", []))
    if len(tables) > 1 and "listen" in overrides:
        raise ConfigError("listen cannot be overridden when the file has several ports")
    if not tables and {"listen", "upstream", "node"} & {*top, *overrides}:
        tables = [{}]
    ports = [
        _port(table, f"port[{index}]." if "port" in top else "", top, overrides, folder)
        for index, table in enumerate(tables)
    ]
    own = _pick(top | overrides, Settings.__struct_fields__)
    settings = _convert(own | {"port": (), "limits": limits}, Settings, "")
    settings = msgspec.structs.replace(settings, port=tuple(ports))
    _check_whole(settings)
    return settings


def check_reloadable(old: Settings, new: Settings) -> None:
    changed = [key for key in _NEED_RESTART if getattr(old, key) != getattr(new, key)]
    before = {port.listen: port for port in old.port}
    changed += [
        f"the {key.removeprefix('resolved_')} of port {port.listen}"
        for port in new.port
        for key in _PORT_NEEDS_RESTART
        if getattr(before.get(port.listen, port), key) != getattr(port, key)
    ]
    if changed:
        raise ConfigError(f"only a restart can change {', '.join(changed)}")


def _read_text(path: Path, what: str) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_FILE + 1)
    except OSError as error:
        raise ConfigError(f"cannot read {what} {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{what} {path} must be saved as UTF-8") from None
    if len(text) > LONGEST_FILE:
        raise ConfigError(f"{what} {path} is longer than {LONGEST_FILE} characters")
    return text


def _read_toml(path: Path) -> Table:
    text = _read_text(path, "the configuration")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        pasted = "; retype its no-break spaces and curly quotes" * any(map(text.count, _LOOKALIKES))
        raise ConfigError(f"{path} is not valid TOML: {error}{pasted}") from None


def _from_environment(environment: Mapping[str, str]) -> Table:
    # Kubernetes sets ASSAY_PORT for a service that is called assay.
    keys = (_TOP_KEYS - {"port", "limits"}) | {f"{key}_file" for key in _SECRETS & _TOP_KEYS}
    return {
        key: value.replace(",", " ").split() if key in _LISTS else value
        for key in keys
        if (value := environment.get(f"ASSAY_{key.upper()}"))
    }


def _tidy(table: object, keys: Collection[str], where: str, folder: Path) -> Table:
    """The table with its keys checked and in one spelling, and its secrets read from files."""
    if not isinstance(table, dict):
        hint = '; to set where miners connect, write listen = "HOST:PORT"' * ("port" in where)
        raise ConfigError(f"{where.rstrip('.')} must be a table{hint}")
    known = {*keys, *(f"{key}_file" for key in _SECRETS if key in keys)}
    tidy: Table = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise ConfigError(f"unknown key {where}{printable(written, 60)}{_advice(key, known)}")
        if key not in keys:
            key = key.removesuffix("_file")
            value = _read_text(folder / str(value), f"{where}{key}_file").strip()
        elif key in _PATHS and isinstance(value, str | Path):
            value = str((folder / Path(value).expanduser()).absolute())
        elif key in _WORDS and isinstance(value, str):
            value = value.strip().lower()
        elif key in _LISTS:
            value = _listed(value)
        if key in tidy:
            raise ConfigError(f"{where}{key} is set twice")
        tidy[key] = value
    return tidy


def _advice(key: str, known: Collection[str]) -> str:
    if key in _TOP_KEYS and key not in Limits.__struct_fields__:
        return "; it belongs further up, before this table's heading"
    if key in Limits.__struct_fields__:
        return "; it belongs under [limits]"
    close = get_close_matches(key, sorted(known), n=1)
    return f"; did you mean {close[0]}?" if close else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _pick(table: Table, keys: Collection[str]) -> Table:
    return {key: value for key, value in table.items() if key in keys}


def _port(table: object, where: str, top: Table, overrides: Table, folder: Path) -> PortSettings:
    merged = top | _tidy(table, _PORT_KEYS, where, folder) | overrides
    entries = [*merged.get("upstream", []), *([merged["node"]] if "node" in merged else [])]
    upstreams = []
    for index, entry in enumerate(entries):
        place = f"{where}upstream[{index}]."
        own = _tidy(
            {"url": entry} if isinstance(entry, str) else entry, _UPSTREAM_KEYS, place, folder
        )
        values = _pick(merged, _UPSTREAM_DEFAULTS) | own | _pick(overrides, _UPSTREAM_DEFAULTS)
        upstreams.append(_convert(values, UpstreamSettings, place))
    own = _pick(merged, PortSettings.__struct_fields__) | {"upstream": ()}
    port = msgspec.structs.replace(_convert(own, PortSettings, where), upstream=tuple(upstreams))
    _check_port(port, where)
    return port


def _convert(table: Table, kind: type[T], where: str) -> T:
    """Key by key, so that an error can name its key."""
    values = {}
    for field in msgspec.structs.fields(kind):
        if field.name in table:
            values[field.name] = _value(table[field.name], field.type, where + field.name)
        elif field.required:
            raise ConfigError(f"{where}{field.name} is missing")
    return kind(**values)


def _value(written: Any, kind: Any, key: str) -> Any:
    if kind is Limits:
        return _convert(written, Limits, f"{key}.")
    if get_origin(kind) is tuple:
        item_kind, _ = get_args(kind)
        return tuple(_value(item, item_kind, f"{key}[{at}]") for at, item in enumerate(written))
    try:
        return msgspec.convert(written, kind, strict=False, dec_hook=_from_text)
    except msgspec.ValidationError as error:
        choices = (
            f"; choose from {', '.join(get_args(kind))}" if get_origin(kind) is Literal else ""
        )
        raise ConfigError(f"{key}: {printable(error).replace('`', '')}{choices}") from None


def _from_text(kind: type, value: object) -> object:
    if kind in (Secret, Endpoint, Network, Path) and type(value) in (str, int):
        return kind(str(value))
    raise TypeError("must be a string")


def _check_port(port: PortSettings, where: str) -> None:
    try:
        port.resolved_algorithm  # noqa: B018 (it raises if there is no such)
    except UnknownAlgorithmError as error:
        raise ConfigError(f"{where}algorithm: {error}") from None
    if not port.upstream:
        raise ConfigError(f"{where}upstream is missing: give a pool (upstream) or a node (node)")
    if (port.min_difficulty or 0) > (port.max_difficulty or float("inf")):
        raise ConfigError(f"{where}min_difficulty is above max_difficulty")
    if port.tls_key and not port.tls_certificate:
        raise ConfigError(f"{where}tls_key is set without tls_certificate")
    for index, upstream in enumerate(port.upstream):
        try:
            name = upstream.address
        except ValueError as error:
            raise ConfigError(f"{where}upstream[{index}]: {error}") from None
        if upstream.is_node and not upstream.payout:
            raise ConfigError(f"{where}payout is missing: the node {name} needs an address to pay")
        if not (upstream.is_node or upstream.user or port.unsplit):
            raise ConfigError(f"{where}user is missing: the pool {name} needs an account name")
        if upstream.ca_file and not upstream.ca_file.is_file():
            raise ConfigError(f"{where}ca_file: there is no file {upstream.ca_file}")


def _check_whole(settings: Settings) -> None:
    if not (settings.port or settings.http):
        raise ConfigError(
            "nothing to serve: give listen, algorithm and upstream for miners, "
            "or http for validation alone"
        )
    endpoints = [port.listen for port in settings.port]
    names = [port.name or str(port.listen.port) for port in settings.port]
    if len(set(endpoints)) < len(endpoints):
        raise ConfigError("two ports have the same listen address")
    if len(set(names)) < len(names):
        raise ConfigError("two ports have the same name or number; set name to tell them apart")
    if settings.http_token and not settings.http_token.reveal:
        raise ConfigError("http_token is empty")
    if settings.nats and not settings.ledger:
        raise ConfigError("nats publishes the ledger, which is turned off")
    if settings.workers > 1 and any(endpoint.port == 0 for endpoint in endpoints):
        raise ConfigError("listen needs a port other than 0 when there are several workers")
