"""Lists and relevant items in the files that trec_eval, pytrec_eval and ranx read."""

from urllib.parse import quote

import numpy as np

from lcsrec._core.atomic import check_file_target, replacing
from lcsrec._core.errors import InputError
from lcsrec._core.rows import owners
from lcsrec._core.vocabulary import Vocabulary
from lcsrec._types import Array, FilePath
from lcsrec.evaluation.listing import Listing
from lcsrec.metrics.hits import TestSet

_NO_ITEM = "(none)"  # no id is spelled so, since brackets are percent-encoded


def write_trec(
    run: FilePath, qrels: FilePath, test_set: TestSet, listing: Listing, cutoff: int, name: str
) -> None:
    if check_file_target(run) == check_file_target(qrels):
        raise InputError("the run and the qrels need two files")
    test = test_set.test
    users, tested, tag = _words(test.user_vocabulary), _words(test.item_vocabulary), quote(name)
    # As the test set spells them, where two sources differ on 7 and "007".
    places = test.item_vocabulary.match(listing.items)
    items = np.where(places >= 0, tested[places], _words(listing.items))
    offsets, columns, _ = listing.rows.head(cutoff).packed()
    with replacing(run) as run_draft, replacing(qrels) as qrels_draft:
        with run_draft.open("w", encoding="utf-8", newline="\n") as stream:
            # Both files name the same users: those tools skip or refuse one who is in only one.
            for user in np.flatnonzero(test_set.counts):
                listed = items[columns[offsets[user] : offsets[user + 1]]].tolist() or [_NO_ITEM]
                for rank, item in enumerate(listed, 1):
                    stream.write(
                        f"{users[user]} Q0 {item} {rank} {cutoff + 1 - rank} {tag or '-'}\n"
                    )
        pairs = np.column_stack([users[owners(test_set.offsets)], tested[test_set.items]])
        np.savetxt(qrels_draft, pairs, "%s 0 %s 1")


def _words(ids: Vocabulary) -> Array:
    return np.array([quote(str(id_), errors="surrogatepass") for id_ in ids], object)
