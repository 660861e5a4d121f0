"""The contract that every component keeps, for plugins' tests as for fsreg's own. See docs/plugins.md."""

from fsreg.testing.contracts import check_component

__all__ = ["check_component"]
