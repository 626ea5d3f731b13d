"""Expected failures. Each message is one line that names the cause and the fix."""

OUT_OF_MEMORY = "there is too little memory for that; ask for less at once, or raise the limit"


class AgentlinkError(Exception):
    """A failure that the user or the model can act on."""


class UsageError(AgentlinkError):
    """An argument is missing, malformed or out of range."""


class StoreError(AgentlinkError):
    """The store cannot be used."""


class ReadOnlyStore(StoreError):
    """The store may be sound, but this process cannot write to it, as inside a client's sandbox."""
