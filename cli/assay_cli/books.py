"""The parts of `assay ledger` about money: what is owed, what was paid, proofs and backups."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from assay_cli.options import ConfigOption, DataDirOption, daemon_setting, fail
from assay_stratum.text import printable

if TYPE_CHECKING:
    from assay_proxy.ledger.balances import Balances
    from assay_proxy.ledger.books import Books
    from assay_proxy.ledger.calendar import Period
    from assay_proxy.ledger.listing import Listing
    from assay_proxy.ledger.payments import Receipt


class Scheme(StrEnum):
    PPLNS = "pplns"
    PROPORTIONAL = "proportional"


SchemeOption = Annotated[
    Scheme | None,
    typer.Option(
        case_sensitive=False, help="How a block is divided: as for the last payment, or pplns."
    ),
]
ChainOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this chain's debts.")]


class DebtQuery(NamedTuple):
    """The options of `--owed`."""

    scheme: Scheme | None
    chain: str | None
    minimum: int
    names: bool
    sendmany: bool

    def answer(
        self, books: "Books", period: "Period | None", block: str | None
    ) -> tuple["Listing", list[str]]:
        """Also gives remarks on what the listing leaves out. Raises `LedgerError`."""
        from assay_proxy.ledger import debts, money_listings

        balances = balances_in(books, self.scheme)
        named = None if block is None else books.block_named(block)
        found = debts.unpaid(balances, period, named, self.chain, self.minimum)
        remarks = list(money_listings.remarks_on(balances, found, to_names=self.names))
        if self.sendmany:
            return money_listings.for_sendmany(balances, found), remarks
        return money_listings.of_debts(balances, found, period, to_names=self.names), remarks


def balances_in(books: "Books", scheme: Scheme | None) -> "Balances":
    from assay_proxy.ledger.balances import Balances

    return Balances(books, scheme=scheme.value if scheme else None)


def paid(
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Argument(metavar="FILE", help="What --owed gave with --csv or --sendmany."),
    ] = None,
    txid: Annotated[
        str | None, typer.Option(metavar="ID", help="The transaction that paid it.")
    ] = None,
    chain: ChainOption = None,
    scheme: SchemeOption = None,
    overpaid: Annotated[
        bool, typer.Option("--overpaid", help="Record it even if it pays more than is owed.")
    ] = False,
    forget: Annotated[
        bool, typer.Option("--forget", help="Take back what was recorded under --txid.")
    ] = False,
    through: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="The last block paid before payments were recorded."),
    ] = None,
    up_to_date: Annotated[
        bool,
        typer.Option("--up-to-date", help="Say that a restored backup now has all your payments."),
    ] = False,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Record a payment that you have made, so that it is owed no longer."""
    from assay_proxy.ledger import payment_file, payments

    needs_txid = file is not None or forget
    actions = (file is not None) + forget + (through is not None) + up_to_date
    if actions != 1 or needs_txid != (txid is not None):
        fail("give FILE --txid ID, or --forget --txid ID, or --through HASH, or --up-to-date")
    with _failing_on_errors():
        lines = payment_file.read(file.read(payment_file.LARGEST_FILE + 1)) if file else []
        with payments.amending(data_dir or daemon_setting(config, "data_dir")) as books:
            if through is not None:
                counts = payments.record_paid_through(books, through, time.time(), chain)
                result = f"Of the mature blocks, {counts[True]:,} count as paid already"
                result += f" and {counts[False]:,} are owed."
            elif up_to_date:
                payments.record_up_to_date(books)
                result = "The ledger now counts as having all your payments."
            elif forget:
                payments.forget(books, txid or "")
                result = "That payment is owed again."
            else:
                receipt = payments.record(
                    books,
                    lines,
                    txid or "",
                    time.time(),
                    chain=chain,
                    scheme=scheme.value if scheme else None,
                    may_overpay=overpaid,
                )
                result = _in_words(receipt)
    print(result)


def _in_words(receipt: "Receipt") -> str:
    amounts, chain = receipt.payment.amounts, printable(receipt.payment.chain)
    payees = f"{len(amounts):,} miner{'s' * (len(amounts) > 1)}"
    opening = "Recorded" if receipt.is_new else "Already recorded, so nothing has changed"
    return f"{opening}: {sum(amounts.values()):,} satoshis of {chain} to {payees}."


def backup(
    target: Annotated[Path, typer.Argument(metavar="TARGET", help="A new or empty directory.")],
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Copy the whole data directory, whether or not the daemon is running."""
    from assay_proxy.ledger.backup import back_up

    with _failing_on_errors():
        back_up(data_dir or daemon_setting(config, "data_dir"), target)
    print(f"Backed up to {target}. To restore it, use a copy of it as the data directory.")


def window(
    block: Annotated[str, typer.Argument(metavar="HASH", help="A PPLNS block, or 'latest'.")],
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
) -> None:
    """Print the document that a block commits to, for `assay verify`."""
    from assay_proxy.ledger.report import read

    with _failing_on_errors(), read(data_dir or daemon_setting(config, "data_dir")) as ledger:
        document = ledger.books.window_of(block)
    sys.stdout.buffer.write(document)


@contextmanager
def _failing_on_errors() -> Iterator[None]:
    from assay_proxy.ledger import LedgerError

    try:
        yield
    except LedgerError as error:
        fail(error)
