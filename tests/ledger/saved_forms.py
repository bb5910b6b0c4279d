"""The sample ledger, as editors and spreadsheets save it."""

import codecs
import csv
import io
import re

from tests.ledger.samples import HEADER, SAMPLE

TABLE = [line.split("\t") for line in SAMPLE.splitlines()]


def through_csv(table=TABLE, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(table)
    return text.getvalue().encode()


SAVED_FORMS = {
    "bom": codecs.BOM_UTF8 + SAMPLE.encode(),
    "crlf": SAMPLE.replace("\n", "\r\n").encode(),
    "cr": SAMPLE.replace("\n", "\r").encode(),
    "utf-16": SAMPLE.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be without a mark": SAMPLE.encode("utf-16-be"),
    "windows-1252": SAMPLE.encode("cp1252"),
    "no last newline": SAMPLE.rstrip().encode(),
    "blank rows": SAMPLE.replace("\n", "\n\n\t\t\t\n").encode(),
    "title rows": f"Our experiments\t\t\n\n{SAMPLE}".encode(),
    "fenced": f"```tsv\n{SAMPLE}# checked\n```\n".encode(),
    "header again": (SAMPLE + HEADER).encode(),
    "header case": SAMPLE.replace(HEADER, HEADER.title().replace("_", " ")).encode(),
    "status case": SAMPLE.replace("keep", "Keep.").encode(),
    "all quoted": through_csv(delimiter="\t", quoting=csv.QUOTE_ALL),
    "commas": through_csv(),
    "decimal commas": through_csv(
        [[re.sub(r"(\d)\.", r"\1,", cell) for cell in row] for row in TABLE], delimiter=";"
    ),
    "columns reversed": through_csv([row[::-1] for row in TABLE]),
    "added column": SAMPLE.replace("description\n", "description\tNotes\n").encode(),
}
