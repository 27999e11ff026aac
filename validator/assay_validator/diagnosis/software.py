"""How each mining program spells the options that a fix calls for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from assay_kernels import ALGORITHMS, Algorithm


@dataclass(frozen=True, slots=True)
class Software:
    """The sentences are advice for its owner. Those left out suit any miner."""

    name: str = ""
    agents: tuple[str, ...] = ()
    """How its user agent begins, in lower case."""
    algorithm_flag: str = ""
    spellings: Mapping[str, str] = field(default_factory=dict)
    unable: tuple[str, ...] = ()
    """Algorithms that it lacks, gets wrong, or speaks in another dialect."""
    only_algorithm: str = ""
    takes_definitions: bool = False
    harder_flag: str = ""
    """Multiplies the difficulty that it works to."""
    easier_flag: str = ""
    update: str = "Update the miner's software or firmware."
    set_login: str = "Correct the miner's user name and password."
    set_difficulty: str = "Ask for a fixed whole difficulty, with d=N in the password."
    slow_down: str = "Lower its clock speed, and check its cooling, power supply and driver."
    check_network: str = "Use a nearer pool or proxy, and check the miner's network."


_ANY = Software()
_CPUMINER = Software(
    algorithm_flag="-a",
    harder_flag="--diff-multiplier",
    easier_flag="--diff-factor",
    set_login="Correct the miner's -u and -p.",
    set_difficulty="Ask for a fixed whole difficulty, with -p d=N.",
)
_CGMINER = Software(
    set_login="Correct the miner's -u and -p, or user and pass in its configuration file.",
    set_difficulty="Ask for a fixed whole difficulty, with -p d=N.",
)
_YESPOWERS = ("yespower", "yespowerr16", "yespowertide", "yespowersugar")
_SUGARCHAIN_KEY = "Satoshi Nakamoto 31/Oct/2008 Proof-of-work is essentially one-CPU-one-vote"
_KNOWN = (
    replace(
        _CPUMINER,
        name="cpuminer-multi",
        agents=("cpuminer-multi",),
        unable=("animecoin", "whirlpoolx", "sia", "sha256t", "sha512256d", "sha3d", *_YESPOWERS),
    ),
    replace(
        _CPUMINER,
        name="cpuminer-opt",
        agents=("cpuminer-opt",),
        spellings={
            "animecoin": "anime",
            # Its multiplier for groestl is 1.
            "groestl": "groestl --diff-factor 256",
            "yespowertide": "yespower -N 2048 -R 8",
            "yespowersugar": f"yespower -N 2048 -R 32 -K '{_SUGARCHAIN_KEY}'",
        },
        unable=("blake", "whirlpoolx", "sia"),
    ),
    replace(
        _CPUMINER,
        name="ccminer",
        agents=("ccminer",),
        spellings={"lyra2rev2": "lyra2v2"},
        unable=(
            *("animecoin", "whirlpoolx", "sia", "x16rv2", "sha512256d", "sha3d"),
            *("yescrypt", *_YESPOWERS),
        ),
    ),
    replace(
        _CGMINER,
        name="sgminer",
        agents=("sgminer",),
        algorithm_flag="--algorithm",
        spellings={
            "blakecoin": "blake256r8",
            "blake": "blake256r14",
            "quark": "quarkcoin",
            "x11": "darkcoin-mod",
            "x13": "marucoin-mod",
            "x15": "bitblock",
            "qubit": "qubitcoin",
            "nist5": "talkcoin-mod",
            "groestl": "groestlcoin",
            "myr-gr": "myriadcoin-groestl",
            "keccak": "maxcoin",
        },
        unable=(
            *("sha256d", "sia", "x17", "x16r", "x16rv2", "skein", "blake2s", "sha256t"),
            *("sha512256d", "sha3d", *_YESPOWERS),
        ),
    ),
    replace(
        _CGMINER,
        name="cgminer",
        agents=("cgminer",),
        update="Update cgminer, or the firmware that holds it.",
        set_difficulty="Ask for a whole difficulty, with --suggest-diff N or -p d=N.",
    ),
    replace(
        _CGMINER,
        name="bfgminer",
        agents=("bfgminer",),
        update="Update bfgminer.",
        set_difficulty="Ask for a whole difficulty, with --request-diff N or -p d=N.",
    ),
    Software(
        "The Antminer",
        ("bmminer", "antminer", "godminer"),
        update="Update the firmware, on the Antminer's own web page.",
        set_login="Correct Worker and Password in the pool settings on the Antminer's web page.",
        slow_down="Lower its frequency or work mode, and check its fans, power and hash boards.",
    ),
    Software(
        "The IceRiver",
        ("iceriver", "icemining"),
        only_algorithm="kheavyhash",
        update="Update the firmware, on the IceRiver's own web page.",
        set_login="Correct the wallet and worker in the pool settings on the IceRiver's web page.",
        set_difficulty="Ask for a fixed power of two, with d=N in the password.",
        slow_down="Undo any overclocking, and check its fans and power supply.",
    ),
    Software("ethminer", ("ethminer",), only_algorithm="ethash"),
    Software("kawpowminer", ("kawpowminer",), only_algorithm="kawpow"),
    Software(
        "AxeOS",
        ("bitaxe", "nerdaxe", "nerdqaxe", "nerdoctaxe"),
        only_algorithm="sha256d",
        update="In AxeOS, update the firmware (esp-miner.bin) to the latest release.",
        set_login="In AxeOS, correct the pool's User and Password, then save and restart.",
        set_difficulty="In AxeOS, set the pool's Suggested Difficulty to a whole number, "
        "or put d=N in its Password.",
        slow_down="In AxeOS, lower Frequency or go back to the default Core Voltage, and check "
        "the temperature and the power supply.",
        check_network="Check the Wi-Fi signal that AxeOS shows, and use a nearer pool.",
    ),
    Software(
        "NerdMiner",
        ("nerdminer",),
        only_algorithm="sha256d",
        update="Flash the latest NerdMiner firmware.",
        set_login="Open NerdMiner's setup portal (the NerdMinerAP network), and correct the "
        "address and the pool's password.",
        set_difficulty="In NerdMiner's setup portal (the NerdMinerAP network), choose a pool "
        "that allows a low difficulty.",
        slow_down="Try another USB cable and power supply, and flash the latest NerdMiner.",
        check_network="Move the NerdMiner nearer to its Wi-Fi access point, and use a nearer pool.",
    ),
    Software(
        "assay mine",
        ("assay",),
        algorithm_flag="--algorithm",
        takes_definitions=True,
        set_login="Correct the miner's --user and --password.",
    ),
)


def software_of(agent: str) -> Software:
    agent = agent.lower()
    return next((known for known in _KNOWN if agent.startswith(known.agents)), _ANY)


def how_to_run(algorithm: Algorithm, agent: str) -> str:
    name, software = algorithm.name, software_of(agent)
    if software.only_algorithm not in ("", name):
        return f"{software.name} mines only {software.only_algorithm}; use a pool for that."
    if name in software.unable:
        return f"{software.name} cannot mine {name} here; use a miner that can."
    # No other program knows what a user has called an algorithm of their own, and those above have
    # other names, or none, for the chains with no coinbase.
    is_known = name in ALGORITHMS and algorithm.layout.has_coinbase
    if not software.algorithm_flag or not (is_known or software.takes_definitions):
        return f"Set the miner's algorithm to {name}."
    return (
        f"Run {software.name} with {software.algorithm_flag} {software.spellings.get(name, name)}."
    )


def how_to_replace(algorithm: Algorithm, agent: str) -> str:
    """For a miner that is set to the right algorithm, and computes something a little different."""
    software = software_of(agent)
    if algorithm.name in software.unable:
        return how_to_run(algorithm, agent)
    return (
        f"What this miner computes is not the pool's {algorithm.name}, whatever it calls it. "
        f"{software.update} If that does not help, use other mining software."
    )


def how_to_change_coin(algorithm: Algorithm, agent: str) -> str:
    """For a miner that runs another coin's variant of the hash, or one that the coin has left."""
    return (
        f"Set the miner to the pool's coin, which takes {algorithm.hash.description}. "
        f"{software_of(agent).update} A miner that has no such setting cannot mine here."
    )


def how_to_scale(factor: float, agent: str, *, harder: bool) -> str:
    software = software_of(agent)
    if flag := software.harder_flag if harder else software.easier_flag:
        return (
            f"Remove any {software.harder_flag} (-m) or {software.easier_flag} (-f) from "
            f"{software.name}'s options; if there is none, add {flag} {factor:g}."
        )
    return (
        f"Make the miner {'multiply' if harder else 'divide'} the difficulty by {factor:g}, "
        f"or {'multiply' if harder else 'divide'} the pool's multiplier by {factor:g}."
    )
