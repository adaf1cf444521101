"""Enrollments, and what agents send, on the wire."""

from base64 import b64decode
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError, fields, validate

from blazarlite.api.fields import Count, Flag, Input, Items, Text
from blazarlite.api.host_schemas import MAX_BULK_HOSTS, Addresses
from blazarlite.config import DAY_SECONDS
from blazarlite.errors import problems
from blazarlite.model import agents
from blazarlite.model.limits import FOREVER, MAX_NUMBERED, one_line
from blazarlite.model.profile import MAX_SSH_KEY, ssh_key_problem
from blazarlite.services.agents.joining import CREDENTIAL_PREFIX

_SENTENCE = 500
_MAX_PROBLEMS = 50
_MAX_HOST_KEYS = 10
_MAX_OUTPUT_PART = 2**18
_MAX_GRANTS = 5000


class NewEnrollment(Input):
    hosts = Count("How many may join.", least=1, most=MAX_BULK_HOSTS, load_default=1)
    duration_seconds = Count(least=1, most=30 * DAY_SECONDS, load_default=3600)
    url = Text("Where the machines reach the server. By default the server guesses.")
    fingerprint = Text("The SHA-256 of a self-signed certificate that a proxy shows there.")


class Enrollment(Schema):
    id = fields.String(required=True)
    hosts = fields.Integer(required=True, metadata={"description": "How many may still join."})
    created_at = fields.String(required=True)
    expires_at = fields.String(required=True)


class MadeEnrollment(Enrollment):
    secret = fields.String(required=True)
    url = fields.String(required=True)
    join = fields.String(required=True, metadata={"description": "For `agent install`."})
    command = fields.String(required=True, metadata={"description": "To run on each machine."})
    warning = fields.String(
        required=True, allow_none=True, metadata={"description": "Why others may fail to join."}
    )


class EnrollmentReply(Schema):
    enrollment = fields.Nested(MadeEnrollment, required=True)


class EnrollmentsReply(Schema):
    enrollments = fields.List(fields.Nested(Enrollment), required=True)


class FromAgent(Input):
    """An agent may be of a later release than its server, and say more."""

    class Meta:
        unknown = EXCLUDE


class Gpu(FromAgent):
    makes = agents.Gpu

    uuid = Text(required=True, validate=validate.Regexp(r"[\w-]+\Z", error="must be a GPU's UUID"))
    model = Text(required=True)
    memory_mb = Count(required=True, allow_none=False)
    fault = Text(longest=_SENTENCE, allow_none=True)
    occupied = Text(longest=_SENTENCE, allow_none=True)


def _require_distinct(gpus: list[agents.Gpu]) -> None:
    if len({gpu.uuid for gpu in gpus}) < len(gpus):
        raise ValidationError("two have the same uuid")


class Report(FromAgent):
    makes = agents.Report

    version = Text(required=True)
    observes = Flag()
    enforcing = Flag()
    problems = Items(Text(longest=_SENTENCE), 0, _MAX_PROBLEMS)
    vcpus = Count(least=1, required=True, allow_none=False)
    memory_mb = Count(least=1, required=True, allow_none=False)
    disk_gb = Count()
    addresses = Addresses("By interface.")
    ssh_port = Count(least=1, most=65535)
    ssh_host_keys = Items(Text(longest=MAX_SSH_KEY), 0, _MAX_HOST_KEYS)
    gpus = Items(fields.Nested(Gpu), 0, MAX_NUMBERED, allow_none=True, validate=_require_distinct)

    def arranged(self, data: dict[str, Any]) -> dict[str, Any]:
        # A host may also have a key of a kind that no client takes any more.
        keys = [key for key in data.get("ssh_host_keys", ()) if not ssh_key_problem(key)]
        addresses = {name: ip for name, ip in (data.get("addresses") or {}).items() if ip}
        return data | {"ssh_host_keys": keys, "addresses": addresses}


class Joining(FromAgent):
    makes = agents.Joining

    name = Text(required=True)
    credential = Text(
        required=True,
        validate=validate.Regexp(
            rf"{CREDENTIAL_PREFIX}[A-Za-z0-9_-]{{32,}}\Z",
            error=f"must be {CREDENTIAL_PREFIX} and at least 32 random characters",
        ),
    )
    report = fields.Nested(Report, required=True)


class Progress(FromAgent):
    makes = agents.Progress

    id = Text(required=True)
    version = Text(allow_none=True)
    ends_at = Count(most=FOREVER)
    error = Text(longest=_SENTENCE, allow_none=True)
    exit_status = Count(most=255)


class _OutputPart(Text):
    def _deserialize(self, value: Any, *_: Any, **__: Any) -> Any:
        try:
            data = b64decode(value, validate=True)
        except (TypeError, ValueError):
            raise ValidationError("must be Base64") from None
        if len(data) > _MAX_OUTPUT_PART:
            raise ValidationError(f"must be at most {_MAX_OUTPUT_PART} bytes")
        return data


class Output(FromAgent):
    makes = agents.Output

    lease_id = Text(required=True)
    offset = Count(most=2**62, required=True, allow_none=False)
    data = _OutputPart(required=True)


class _Salvaged(fields.Field[Any]):
    """An object that is read without its bad fields, and paired with what is wrong with each.

    The `stand_ins` take the places of required fields.
    """

    def __init__(self, schema: Schema, stand_ins: dict[str, Any], **options: Any) -> None:
        super().__init__(**options)
        self._schema, self._stand_ins = schema, stand_ins

    def _deserialize(self, value: Any, *_: Any, **__: Any) -> tuple[Any, dict[str, str]]:
        try:
            return self._schema.load(value), {}
        except ValidationError as error:
            if not isinstance(value, dict):
                raise
            faults = {
                name: ": ".join(problems({name: messages}, one_line)[0])
                for name, messages in error.messages_dict.items()
            }
        sound = {name: part for name, part in value.items() if name not in faults}
        return self._schema.load(self._stand_ins | sound), faults


class Sync(FromAgent):
    """One bad field must not cost an agent its orders, or no lease could start or end there."""

    makes = agents.Sync

    digest = Text(required=True)
    report = _Salvaged(Report(), {"version": "?", "vcpus": 1, "memory_mb": 1}, allow_none=True)
    grants = Items(_Salvaged(Progress(), {"id": "?"}), 0, _MAX_GRANTS)

    def arranged(self, data: dict[str, Any]) -> dict[str, Any]:
        report, unread = data.get("report") or (None, None)
        grants = [progress for progress, _ in data.get("grants", ())]
        return data | {"report": report, "unread": unread, "grants": grants}
