"""Frees what confluent-kafka would leak.

The library's C code keeps one reference too many to two kinds of object:

- The `Uuid` of each topic that it describes. For 1,000 topics that is most of a gigabyte a day.
- The `KafkaError` in each exception that it raises. For a broker that never answers, that is more
  than one a second.
"""

import contextlib
import ctypes
import sys
from collections.abc import Iterator
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException

# In another release the extra reference might be in use, and dropping it would corrupt memory. A
# test fails if the locked release leaks and is not listed here.
_LEAKS = str(confluent_kafka.__version__).startswith(("2.15.", "2.16."))


def _drop_extra_reference(holder: tuple[object, ...]) -> None:
    """Of the first item, which nothing but `holder` should refer to."""
    unshared = (object(),)
    if _LEAKS and sys.getrefcount(holder[0]) == sys.getrefcount(unshared[0]) + 1:
        ctypes.pythonapi.Py_DecRef(ctypes.py_object(holder[0]))


@contextlib.contextmanager
def freeing_errors() -> Iterator[None]:
    """For one direct call of the library. A future's error is shared, and must not pass through."""
    try:
        yield
    except KafkaException as error:
        if error.args and isinstance(error.args[0], KafkaError):
            _drop_extra_reference(error.args)
        raise


def take_topic_id(description: Any) -> str:
    """As Kafka's own tools print it, or "" if the broker has no ids. It can be taken only once."""
    holder = (vars(description).pop("topic_id"),)
    if holder[0] is None:
        return ""
    _drop_extra_reference(holder)
    (uuid,) = holder
    if not (uuid.get_most_significant_bits() or uuid.get_least_significant_bits()):
        return ""
    # librdkafka prints an id in plain Base64, and Kafka's own tools in the URL-safe form.
    return str(uuid).replace("+", "-").replace("/", "_")
