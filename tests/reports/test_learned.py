import jinja2

from fsreg.reports import html, learned


def bins(*pairs):
    return [{"value": value, "variance": variance, "features": 10} for value, variance in pairs]


def column(name, kind, share, variances):
    return {"name": name, "kind": kind, "share": share, "direction_share": share / 2, "variances": variances}


RESULT = {
    "verb": "compare",
    "sources": [{"name": "relevance", "verdict": "helps"}],
    "learned": {
        "sources": [{"name": "none", "share": 0.4}, {"name": "relevance", "share": 0.6}],
        "blocks": [
            {"name": "rna", "share": 0.9, "features": 1200},
            {"name": "<b>", "share": 0.1, "features": 5},
        ],
        "columns": [
            column("<i>", "class", 0.1, bins(("$x$", 1.0), ("<script>", 0.5), ("island", 2.5))),
            column("p", "score", 0.5, bins((1e-5, 6.25), (0.3, 0.9), (0.99, 0.7))),
        ],
        "sets": [],
    },
}


def test_the_terminal_gives_shares_and_the_variance_at_each_end():
    (*_, shares), (*_, columns) = learned.tables(RESULT)
    assert shares[1:3] == [["source", "relevance", "60%", "helps"], ["block", "rna", "90%", "1,200 features"]]
    assert columns == [
        ["p", "score", "50%", "6.2 at 1e-05, 0.7 at 0.99"],
        ["<i>", "class", "10%", "2.5 at island, 0.5 at <script>"],
    ]


def test_nothing_is_shown_where_nothing_was_learned():
    plain = {"sources": [{"name": "none", "share": 1.0}], "blocks": [], "columns": [], "sets": []}
    assert learned.tables({"learned": plain}) == learned.tables({"learned": None}) == learned.tables({}) == []


def test_the_report_draws_each_column_and_keeps_names_as_text():
    templates = jinja2.Environment(loader=jinja2.PackageLoader("fsreg.reports"), autoescape=True)
    page = templates.get_template("learned.html.jinja").render(
        result=RESULT, learned=html.learned_parts(RESULT)
    )
    assert page.count("<svg") == 2
    assert "$x$" in page
    assert 'style="width: 60.0%"' in page
    assert not any(tag in page for tag in ("<b>", "<i>", "<script>"))
