"""Draws a seed's features, and from them its settings, pools, nodes and rigs."""

from random import Random

from tests.simulator import audited, chains, cheats, nodes, pools, rigs
from tests.simulator import pools_ethash as ethash
from tests.simulator.pools_v2 import V2Pool
from tests.simulator.ports import Port, Route
from tests.simulator.rigs_v2 import ExtendedV2Rig, V2Rig, with_scaled_standard_channels
from tests.support.v2 import SECRET_TEXT

SETTINGS = (
    *("routes", "split", "backups", "worker names", "wallets", "unsplit", "several processes"),
    *("fixed difficulty", "low start", "second port", "V2 port", "V2 pools", "solo", "merged"),
    *("user in upstream", "short coinbase", "short window", "addresses"),
)
PEERS = (
    *("small extranonce2", "no prefix", "one backend", "reused extranonces", "repeated jobs"),
    *("one name only", "last login is paid", "no rolling at the fee", "narrow backup", "hints"),
    *("stubborn ASICs", "misnamed rig", "stranger", "two logins", "mistyped chain", "no address"),
    *("string ids", "slow bridge", "NiceHash", "rentals", "wrong jobs", "easy pool", "DigiByte"),
    *("BIP 54", "long tag", "fast standard channels", "new id at each login"),
    *("races", "absent node", "crooked pools", "plain name"),
)
CHEATS = {
    "late login": cheats.LateLogin,
    "next salt": cheats.NextSalt,
    "ladder": cheats.Ladder,
    "replays": cheats.Replayer,
    "flapping": cheats.Flapper,
    "bad shares": cheats.Flooder,
    "many names": cheats.Hoarder,
}
MISFORTUNES = (
    *("split reads", "cuts", "outages", "hangs", "hang-ups", "rejections", "slow names"),
    *("new difficulties", "reorganisations", "comings and goings", "reloads", "upgrades"),
    *("restarts", "crashes", "frozen process", "full disk", "clock steps", "operator's orders"),
    *("some rejections", "damaged files", "API routes", "payments", "restores", "time off"),
)
OF_AUDITS = ("races", "absent node", "crooked pools", "lost blocks")
# Pools are listed most, since most farms have nothing else.
_KINDS = (
    *("pools", "pools", "pools", "audited", "audited", "node", "node"),
    *("kaspa", "kaspa", "ethash", "decred", "slow"),
)
_ETHASH_POOLS = (
    *(ethash.EthereumStratumPool, ethash.EthProxyPool) * 2,
    *(ethash.PolledPool, ethash.DualPool, ethash.EthashStratumPool),
)
MOST_WORKERS = 200


def features_of(seed):
    """Half the seeds have few features, so that a fault of two is not hidden among many."""
    chance = Random(f"features {seed}")
    part = chance.choice((0.15, 0.45))
    drawn = {it for it in (*SETTINGS, *PEERS, *CHEATS, *MISFORTUNES) if chance.random() < part}
    if chance.random() < 0.25:
        drawn.add("routes")
    if "routes" in drawn and chance.random() < 0.4:
        drawn.add("split")
    if "flapping" in drawn:
        drawn.add("comings and goings")
    kind = chance.choice(_KINDS)
    if kind == "node" and chance.random() < 0.5:
        drawn.add("PPLNS")
    if kind == "node" and chance.random() < 0.5:
        drawn.add("payments")
    if kind == "audited":
        drawn |= {it for it in OF_AUDITS if chance.random() < 0.4}
    return {kind, *drawn}


def adjusted(features, adding, dropping):
    """A farm is of one kind, so a kind that is added takes the place of the one that was drawn."""
    replaced = {*_KINDS, "PPLNS"} if adding.intersection(_KINDS) else set()
    return features - replaced - dropping | adding


class Farm:
    def __init__(self, sim):
        self.sim, self.chance, self.has = sim, sim.chance, sim.has
        self.chain = next(
            chain
            for kind, chain in {
                "kaspa": chains.KASPA,
                "ethash": chains.ETHASH,
                "decred": chains.DECRED,
                "slow": chains.SLOW,
                None: chains.BITCOIN,
            }.items()
            if kind is None or sim.has(kind)
        )
        self.has_coinbase = self.chain in (chains.BITCOIN, chains.SLOW)
        self.workers = self.chance.choice((2, 3)) if self.has("several processes") else 1
        self._backend, self._customers = None, 0
        self._audits = audited.Audits(sim) if self.has("audited") else None
        self._ethash_pool = self.chance.choice(_ETHASH_POOLS)

    def build(self, rig_count):
        sim = self.sim
        sim.network.splits_reads = self.has("split reads")
        if self.has("fast standard channels"):
            sim.enter_context(with_scaled_standard_channels())
        if self.has("node"):
            self._build_pool()
        else:
            for _ in range(1 + self.has("second port")):
                self._build_proxy()
        # Diagnosis would build real epochs.
        limits = {"workers": MOST_WORKERS, "diagnosis_cpu": 0 if self.has("ethash") else None}
        sim.configure(workers=self.workers, limits=limits)
        for _ in range(rig_count):
            port = self.chance.choice(sim.ports)
            self.add_rig(port, self.chance.choice([*port.routes, port.routes[0]]))
        self._add_the_unruly(sim.ports[0])

    def new_customer(self, pattern=None):
        self._customers += 1
        name = f"customer{self._customers}"
        route = Route(name, self._new_pools(), self._user(name), pattern=pattern or f"{name}.*")
        route.password = self.chance.choice((None, f"secret of {name}"))
        route.names_user_in_upstream = self.has("user in upstream")
        if self.has("addresses") and not pattern and self.chance.random() < 0.7:
            route.addresses = f"10.{100 + self._customers}.0.0/16"
            # A port's first customer has the unruly rigs, which are known by their logins.
            if self.sim.ports[-1].customers and self.chance.random() < 0.5:
                route.pattern = None
        if self.has("narrow backup") and self._customers > 1 and self.has_coinbase:
            route.upstreams.append(self._new_pool(pools.Pool))
            route.upstreams[-1].mask = 0x00C00000
        return self._audited(route)

    def add_rig(self, port, route, login=None):
        chance, kind = self.chance, self.chance.choice(port.rig_kinds)
        firmware = chance.choice(kind.firmware)
        if kind is rigs.Rig and self.has("stubborn ASICs"):
            firmware = rigs.STUBBORN_ASIC
        if self.has("rentals") and chance.random() < 0.3:
            firmware = getattr(kind, "rental", firmware)
        elif self.has("wrong jobs") and kind is rigs.KaspaRig:
            firmware = firmware._replace(names_wrong_jobs=True)
        options = []
        if self.has("hints") and chance.random() < 0.5:
            options.append(f"d={chains.difficulty_for(self.chain, chance.choice((3, 4, 6)))}")
        is_by_address = route.addresses and not (login or (route.pattern and chance.random() < 0.3))
        # Machines whose login cannot be changed all have one, and it looks like the farm's own.
        login = "farm.asic" if is_by_address else login or self._login(port, route)
        rig = kind(self.sim, port, login, firmware)
        if is_by_address:
            rig.address = rig.address.replace("10.0", route.addresses.removesuffix(".0.0/16"), 1)
            rig.is_known_by_address = True
        rig.rate = chance.choice((0.5, 1, 2, 2, 4))
        if port.merged and port.settings["payout"] == "miner" and chance.random() < 0.6:
            rig.merged_address = nodes.new_address(chance)
            word = "auxcoin" if self.has("mistyped chain") and chance.random() < 0.5 else "aux"
            rig.is_honest = word == "aux"
            options.append(f"{word}={rig.merged_address}")
        rig.password = ",".join(options) or "x"
        self.sim.loop.after(chance.uniform(0, 10), rig.switch_on)
        return rig

    def _audited(self, route):
        if self._audits:
            self._audits.equip(route, lambda size: self._new_pool(pools.Pool, size))
        return route

    def _login(self, port, route):
        name = f"rig{len(self.sim.rigs)}"
        if port.has_node:
            return f"{nodes.new_address(self.chance)}.{name}"
        if route.pattern:
            return route.pattern.replace("*", name)
        may_get_routes = self.sim.features & {"reloads", "API routes"} and route.user != "{login}"
        is_wallet = self.has("wallets") and not (port.customers or may_get_routes)
        return f"{f'wallet{self.chance.randrange(4)}' if is_wallet else 'farm'}.{name}"

    def _user(self, account):
        return f"{account}.{{worker}}" if self.has("worker names") else account

    def _build_proxy(self):
        own = Route("default", self._new_pools(), self._user("farm"), "secret of the farm")
        port = Port(self.sim, self.chain, self._audited(own), **self._difficulty_settings())
        if self.has("routes"):
            for _ in range(self.chance.randint(1, 3)):
                port.customers.append(self.new_customer())
        elif self.has("unsplit"):
            port.settings["unsplit"] = True
        elif self.has("wallets"):
            own.user = "{login}"
        if self.has("split") and port.customers:
            port.customers[0].split = {own: self.chance.choice((0.05, 0.25, 0.4))}
            if self.has("no rolling at the fee") and self.has_coinbase:
                self.sim.features.add("fee without rolling")
                for pool in own.upstreams:
                    pool.mask = 0
        if any(isinstance(it, V2Pool) for it in own.upstreams) and "unsplit" in port.settings:
            own.user = "farm"
        self._choose_protocol(port)

    def _build_pool(self):
        sim, chance = self.sim, self.chance
        chain = nodes.Blockchain(sim, hashes=512)
        upstreams = [nodes.Node(sim, chain) for _ in range(1 + self.has("backups"))]
        aux = nodes.Node(sim, nodes.Blockchain(sim, hashes=256)) if self.has("merged") else None
        payouts = ["miner", nodes.new_address(chance)][:: 1 if self.has("solo") else -1]
        if self.has("PPLNS"):
            payouts = ["pplns", chance.choice(("pplns", *payouts))]
        for payout in payouts[: 1 + self.has("second port")]:
            port = Port(sim, self.chain, Route("default", upstreams), maturity=2)
            port.settings |= self._difficulty_settings()
            port.settings["payout"] = payout
            if payout == "pplns":
                port.settings |= self._window_settings()
            port.settings |= {"fee": 0.02, "fee_payout": nodes.new_address(chance)}
            if self.has("long tag"):
                port.settings["coinbase_tag"] = "/a pool with a long name/"
            if aux:
                port.merged = aux
                merge = {"name": "aux", "node": aux.url, "payout": nodes.new_address(chance)}
                port.settings["merge"] = [merge | {"maturity": 2}]
            self._choose_protocol(port)

    def _window_settings(self):
        return {
            "pplns_window": 2 if self.has("short window") else 10_000,
            "longest_coinbase": 400 if self.has("short coinbase") else 750,
            "smallest_payout": self.chance.choice((10_000, 3 * 10**8)),
        }

    def _choose_protocol(self, port):
        if self.has("V2 port") and self.has_coinbase and port is self.sim.ports[-1]:
            (key := self.sim.folder / "authority.key").write_text(SECRET_TEXT)
            port.settings |= {"protocol": "stratum2", "authority_key_file": str(key)}
            port.rig_kinds = [ExtendedV2Rig if self._audits else V2Rig]
        elif self.chain is chains.ETHASH:
            port.rig_kinds = [rigs.EthereumStratumRig]
            if self._ethash_pool is not ethash.EthereumStratumPool:
                port.rig_kinds += [rigs.EthProxyRig, rigs.EthashStratumRig]
        else:
            kinds = {chains.KASPA: rigs.KaspaRig, chains.DECRED: rigs.DecredRig}
            port.rig_kinds = [kinds.get(self.chain, rigs.Rig)]

    def _difficulty_settings(self):
        settings = {"min_difficulty": chains.difficulty_for(self.chain, 2)}
        if self.has("fixed difficulty"):
            settings["difficulty"] = chains.difficulty_for(self.chain, self.chance.choice((4, 6)))
        elif self.has("low start") or self.has("node"):
            settings["start_difficulty"] = chains.difficulty_for(self.chain, 4)
        if self.chain is chains.DECRED:
            settings["multiplier"] = chains.DECRED_MULTIPLIER
        return settings

    def _new_pools(self):
        kinds = {
            chains.KASPA: pools.NiceHashKaspaPool if self.has("NiceHash") else pools.KaspaPool,
            chains.DECRED: pools.DecredPool,
            chains.ETHASH: self._ethash_pool,
        }
        is_v2 = self.has("V2 pools") and self.chance.random() < 0.6
        kind = kinds.get(self.chain, V2Pool if is_v2 else pools.Pool)
        return [self._new_pool(kind) for _ in range(1 + self.has("backups"))]

    def _new_pool(self, kind, size=None):
        chance = self.chance
        if self.has_coinbase:
            sizes = (2, 3, 4, 4, 6, 8) if self.has("small extranonce2") else (8,)
            first, second = 4, size or chance.choice(sizes)
        elif self.chain is chains.DECRED:
            first, second = 4, 4
        else:
            has_prefix = kind is ethash.DualPool or not (
                self.has("no prefix") or issubclass(kind, ethash.EthashStratumPool)
            )
            first, second = has_prefix * chance.choice((1, 2, 2)), 0
        if self._audits:
            self._backend = self._audits.backend(first + second, chance.choice((8, 25)))
        elif not (self._backend and self.has("one backend") and not first):
            interval = 1.5 if self.chain is chains.KASPA else chance.choice((8, 25))
            self._backend = pools.Backend(self.sim, self.chain, interval)
        pool = kind(self.sim, self._backend, extranonce1_size=first, extranonce2_size=second)
        pool.hashes = 4 if self.has("easy pool") else chance.choice((8, 16, 64))
        pool.renames_jobs = self.has("new id at each login") and kind is ethash.EthereumStratumPool
        pool.has_string_ids = self.has("string ids")
        pool.reuses_extranonces = self.has("reused extranonces") and self.workers == 1
        if self.has("last login is paid") or issubclass(kind, ethash.EthProxyPool):
            pool.second_name = "latest"
        elif self.has("one name only"):
            pool.second_name = chance.choice(("refuse", "first"))
        return pool

    def _add_the_unruly(self, port):
        sim, kind = self.sim, port.rig_kinds[0]
        route = port.routes[0]
        for feature, cheat in CHEATS.items():
            if self.has(feature) and cheat.suits(port):
                for pool in route.upstreams:
                    pool.hashes = 64
                login = self._login(port, route).replace(".rig", f".{cheat.__name__.lower()}")
                sim.loop.after(self.chance.uniform(5, 20), cheat(sim, port, kind, login).start)
            else:
                sim.features.discard(feature)
        unruly = {
            "misnamed rig": not port.has_node and self._login(port, route) + "!",
            "stranger": port.customers and "costumer1.rig",
            "no address": port.has_node and self._login(port, route)[1:],
            "plain name": port.has_node and "worker1",
        }
        for feature, login in unruly.items():
            if self.has(feature) and login:
                self.add_rig(port, route, login).is_honest = False
            else:
                sim.features.discard(feature)
