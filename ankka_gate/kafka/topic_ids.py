"""Reads the id of a described topic, and frees what confluent-kafka would leak with it.

The library's C code keeps one reference too many to each `Uuid` that it makes for a description.
That loses about 100 bytes for every topic at every look, which for 1,000 topics is most of a
gigabyte a day.
"""

import ctypes
import sys
from typing import Any

import confluent_kafka

# In another release the extra reference might be in use, and dropping it would corrupt memory. A
# test fails if the locked release leaks and is not listed here.
_LEAKS = str(confluent_kafka.__version__).startswith(("2.15.", "2.16."))


def take_topic_id(description: Any) -> str:
    """As Kafka's own tools print it, or "" if the broker has no ids. It can be taken only once."""
    uuid = vars(description).pop("topic_id")
    if uuid is None:
        return ""
    unshared = object()
    if _LEAKS and sys.getrefcount(uuid) == sys.getrefcount(unshared) + 1:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(uuid))
    if not (uuid.get_most_significant_bits() or uuid.get_least_significant_bits()):
        return ""
    # librdkafka prints an id in plain Base64, and Kafka's own tools in the URL-safe form.
    return str(uuid).replace("+", "-").replace("/", "_")
