"""What domains find beside diagnostics, such as kernel launches, kept by topic."""

from typing import Any, Generic, TypeVar

Note = TypeVar("Note")


class Topic(Generic[Note]):
    """A key that knows the type of what is kept under it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"<Topic {self.name}>"


class Notes:
    def __init__(self) -> None:
        self._by_topic: dict[Topic[Any], list[Any]] = {}

    def __getitem__(self, topic: Topic[Note]) -> list[Note]:
        return self._by_topic.get(topic, [])

    def add(self, topic: Topic[Note], note: Note) -> None:
        self._by_topic.setdefault(topic, []).append(note)

    def drop(self, topic: Topic[Any]) -> None:
        self._by_topic.pop(topic, None)

    @property
    def topics(self) -> set[Topic[Any]]:
        return set(self._by_topic)
