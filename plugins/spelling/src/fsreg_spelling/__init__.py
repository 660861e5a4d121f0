from fsreg.plugins import SideConfig, register


@register("spelling", "fsreg_spelling.source:Spelling")
class SpellingConfig(SideConfig):
    """Features are alike if their names share runs of letters."""

    paths = literal = ("dictionary",)

    #: The length of a run.
    letters: int = 4
    #: A file of words, the commonest first, to add to a text vocabulary.
    dictionary: str | None = None
