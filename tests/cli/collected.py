"""Reads what `collect` wrote."""

import json


def merge(whole, part):
    for key, value in part.items():
        if isinstance(value, dict):
            merge(whole.setdefault(key, {}), value)
        else:
            whole[key] = value


def snapshots_in(text):
    """The lines of each snapshot, put together as one object."""
    found = {}
    for line in map(json.loads, text.splitlines()):
        merge(found.setdefault((line["name"], line["at"]), {}), line)
    return list(found.values())


def port_of(snapshot, adapter):
    return snapshot["adapters"][adapter]["ports"]["1"]


def listed(parent, key):
    return list(parent.get(key, {}).values())


def unread_in(snapshot):
    return {each["part"]: each["reason"] for each in listed(snapshot, "unread")}
