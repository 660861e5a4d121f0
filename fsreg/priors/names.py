"""The names of some forms in a prior. They stand apart, so that the options can use them without loading NumPy."""

UNLABELLED, KEYWORDS = "unlabelled", "keywords"
#: The forms that come with the data, and so are no side-information.
FROM_THE_DATA = frozenset({"blocks", UNLABELLED})
