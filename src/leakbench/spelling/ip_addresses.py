"""IP addresses in the other notations that software gives them."""

from ipaddress import ip_address

_SHORTEST = 7  # characters; 0.0.0.1 is not every 1


def ip_notations(value: str) -> set[str]:
    """Return the squashed forms of an address as one number, in hex and with its zeros in full."""
    try:
        address = ip_address(value.strip())
    except ValueError:
        return set()
    in_threes = "".join([f"{byte:03}" for byte in address.packed])
    forms = {str(int(address)), f"{int(address):x}", address.packed.hex(), in_threes}
    return {form for form in forms if len(form) >= _SHORTEST}
