"""Parses XML annotation files without expanding entities, and names the file in every error."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from pairedrl.errors import InputError
from pairedrl.storage import Location


class XmlFile:
    def __init__(self, location: Location) -> None:
        self.location = location
        try:
            self.root: Element = fromstring(location.read_bytes())
        except (ParseError, LookupError) as error:
            raise InputError(f"{location}: not well-formed XML ({error})") from error
        except DefusedXmlException as error:
            raise InputError(f"{location}: declares XML entities, which no corpus needs; remove them") from error
        except ValueError as error:
            raise InputError(f"{location}: cannot be decoded ({error}); save the file as UTF-8") from error

    def locate(self, element: Element) -> str:
        name = next((f" {key}={element.get(key)!r}" for key in ("id", "ID", "m_id", "t_id") if element.get(key)), "")
        return f"{self.location}, <{element.tag}{name}>"

    def attribute(self, element: Element, name: str) -> str:
        if not (value := element.get(name)):
            raise InputError(f"{self.locate(element)}: the attribute {name} is missing")
        return value

    def number(self, element: Element, name: str) -> int:
        value = self.attribute(element, name).strip()
        if not value.isdecimal() or len(value) > 18:
            raise InputError(f"{self.locate(element)}: {name}={value!r} is not a whole number")
        return int(value)

    def child(self, element: Element, path: str) -> Element:
        if (found := element.find(path)) is None:
            raise InputError(f"{self.locate(element)}: <{path}> is missing")
        return found


def dotted_type(element: Element, *attributes: str) -> str | None:
    """Joins a type and its subtype into one name, such as `Justice.Arrest-Jail`."""
    return ".".join(filter(None, map(element.get, attributes))) or None
