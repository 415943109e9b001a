"""Says why the Hugging Face hub gave no file. Its client blames the connection for nearly every failure."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import urlsplit

_REMEDIES = {
    401: "correct or remove the token in HF_TOKEN or of `hf auth login`; without a token, a wrong name gets this too",
    403: "the token or a proxy does not allow this download; ask for access, or check HF_TOKEN and HF_ENDPOINT",
    404: "it has no such model, revision or file; check the name, and HF_ENDPOINT if that names a mirror",
    407: "the proxy wants credentials; check HTTPS_PROXY",
    429: "it limits the rate of requests; try again later, or set HF_TOKEN for a higher limit",
}


class HubFault(NamedTuple):
    cause: str
    is_unreachable: bool = False


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__


def _first_line(error: BaseException) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")


def hub_fault(error: BaseException) -> HubFault:
    """Finds the cause among the errors that the hub's client and transformers have wrapped around it."""
    from huggingface_hub import constants
    from huggingface_hub.errors import FileMetadataError, HFValidationError, OfflineModeIsEnabled

    chain = list(_chain(error))
    host = urlsplit(constants.ENDPOINT).netloc.rpartition("@")[2]
    for each in chain:
        if (response := getattr(each, "response", None)) is not None:
            status = response.status_code
            remedy = "the fault is the server's; try again later" if status >= 500 else _REMEDIES.get(status)
            answer = f"the hub at {host} answered {status} {response.reason_phrase}".rstrip()
            return HubFault(f"{answer}: {remedy}" if remedy else answer)
    if any(isinstance(each, HFValidationError) for each in chain):
        return HubFault("it is neither a folder nor a name that the hub could have")
    if any(isinstance(each, FileMetadataError) for each in chain):
        return HubFault(f"{host} answered, but not as the hub does; check HF_ENDPOINT and any proxy")
    if constants.HF_HUB_OFFLINE or any(isinstance(each, OfflineModeIsEnabled) for each in chain):
        return HubFault("HF_HUB_OFFLINE is set, and the hub's cache does not have it", is_unreachable=True)
    for each in chain:
        # By name, because the HTTP library is the client's own business.
        if any(base.__name__ == "TransportError" for base in type(each).__mro__):
            return HubFault(f"cannot reach the hub at {host} ({_first_line(each)})", is_unreachable=True)
    return HubFault(_first_line(error))
