"""Generated frontmatter, in the many ways that people write it."""

from hypothesis import strategies as st

AWKWARD = ["no", "1.10", "a: b", "null", "~", "2031-02-09", "#x", "a #b", "it's", '"q"', "- x", "[a]", "*x"]
AWKWARD += ["0x1F", "1e3", "12:30", "=", "<<", "語", "a, b", "back\\", "---", "...", "On", "🌱", "%", "?"]
SIGNS = st.characters(exclude_categories=["Cc", "Cs", "Cn", "Zl", "Zp"], exclude_characters="\ufeff")
values = (st.sampled_from(AWKWARD) | st.text(SIGNS, min_size=1, max_size=12)).map(str.strip).filter(bool)
tag_lists = st.lists(st.sampled_from(["a", "b", "c", "d"]) | values, unique=True, max_size=5).map(tuple)

# Each @ becomes a numbered comment, or nothing.
OTHERS = [
    "owner: infra@\n",
    "due: 2031-02-09@\n",
    "version: 1.10\n",
    "title: 'It''s: here'@\n",
    'quote: "status: draft # no comment"@\n',
    "notes: |@\n  status: inner\n\n  # text\n",
    "kept: |+\n  one\n\n",
    "folded: >-\n  Tidy the\n  changelog\n",
    "meta:@\n  status: nested@\n  tags: [x]\n",
    "people:\n- name: a\n  type: b\n",
    "inline: {status: x, tags: [y]}@\n",
    "base: &base [1, 2]\ncopy: *base\n",
    "long: first\n  second\n",
    "語: 🌱@\n",
    "empty:@\n",
    "\n@\n",
]
STATUSES = [
    "status: draft@\n",
    "status:    'draft'@\n",
    '"status" : "draft"@\n',
    "status:@\n  draft@\n",
    "status: >-@\n  draft\n",
    "status: |@\n  draft\n",
    "status: two\n  lines@\n",
    "status: !!str draft@\n",
    "status: &state draft@\n",
    "status:@\n",
    "status: ~@\n",
    "status:@\n  - draft@\n",
    "",
]
TAGS = [
    "tags: [a, b, c]@\n",
    "tags: [ 'a','b', ]@\n",
    "tags: []@\n",
    "tags: [@\n  a,@\n  b,@\n  c@\n]@\n",
    'tags: [a,@\n  "b",@\n  ]\n',
    "tags: [@\n ]\n",
    "tags: [a@\n  , b@\n  , c]\n",
    "tags:@\n  - a@\n@\n  - 'b'@\n  - c@\n",
    "tags:@\n-   a@\n-   b\n",
    "tags:\n  -@\n  - c\n",
    "tags: a@\n",
    "tags:@\n",
    "",
]


@st.composite
def documents(draw):
    """A document's text, and the pieces of its frontmatter by the field that they hold."""
    others = draw(st.lists(st.sampled_from(OTHERS), unique=True, max_size=4))
    entries = [("", entry) for entry in others]
    entries += [("status", draw(st.sampled_from(STATUSES))), ("tags", draw(st.sampled_from(TAGS)))]
    newline, pieces, number = draw(st.sampled_from(["\n", "\r\n"])), [], 0
    for field, entry in draw(st.permutations(entries)):
        while "@" in entry:
            number += 1
            comment = f"# c{number}, [x];" if draw(st.booleans()) else ""
            alone = "\n@" in entry[: entry.index("@") + 1][-2:]
            entry = entry.replace("@", f" {comment}" if comment and not alone else comment, 1)
        pieces.append((field, entry.replace("\n", newline)))
    ending = draw(st.sampled_from(["---", "---\n", "...\n# Body\n", "--- \nstatus: body\n---\nend"]))
    text = f"---{newline}" + "".join(entry for _, entry in pieces) + ending.replace("\n", newline)
    return text, [piece for piece in pieces if piece[1]]
