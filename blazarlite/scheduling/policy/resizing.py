"""What a running reservation still holds once it is resized: which slots and devices go.

Its present spans end, so that the past keeps its size, and those that stay go on in new ones.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from blazarlite.errors import InvalidInput, InvalidStatus
from blazarlite.model.booking import Booking
from blazarlite.model.devices import Devices, Faults, Held, named, working
from blazarlite.model.holding import Kind, Slots, Span
from blazarlite.model.requests import Release
from blazarlite.model.spec import Spec, counts_are_lowered, size_is_lowered
from blazarlite.model.wording import some
from blazarlite.scheduling.policy import Site


@dataclass(frozen=True)
class Work:
    """What is known of where a reservation's work is. Each list has the best to give up first."""

    idle_hosts: Sequence[int] = ()
    idle_devices: Mapping[int, Held] = field(default_factory=dict)
    counts: Mapping[int, int] = field(default_factory=dict)
    """By host, the servers or pods that a cloud has there."""
    command_host: int | None = None


def resized(site: Site, booking: Booking, spec: Spec, release: Release, work: Work) -> Booking:
    """Give a running reservation another spec, and take from it what that leaves no place for.

    Raises InvalidInput for a `release` that does not fit the change, and InvalidStatus.
    """
    where, old = f"reservations[{booking.position}]", booking.spec
    is_sized_anew = spec.size != old.size
    if not (is_sized_anew or counts_are_lowered(old, spec)) or booking.has_move_target:
        return booking
    if booking.is_over:
        raise InvalidStatus(f"{where}: the lease has ended; extend it before you resize it.")
    if site.in_cloud and size_is_lowered(old, spec):
        raise InvalidStatus(
            f"{where}: a running lease's slots cannot shrink in a cloud, where servers and pods"
            " keep the size that they started with. Lower its amount instead."
        )
    choice = _Choice(site, booking, spec, release, work)
    leaving = choice.slots()
    if booking.kept and (leaving or is_sized_anew):
        raise InvalidStatus(
            f"{where}: keeps work on a host that it has lost; go back there or give it up first."
        )
    staying = Counter(booking.slots) - leaving
    # Work may land on an empty host at any moment, so a cloud closes it and counts again first.
    emptied = () if release.hosts or not site.in_cloud else leaving.keys() - staying.keys()
    rest = _cut(booking, leaving, is_sized_anew, to_close=set(emptied))
    devices = choice.devices(staying) if leaving or is_sized_anew else booking.devices
    return replace(
        _without_later_excess(rest, spec.most_slots),
        spec=spec,
        devices=devices,
        lacking=_still_lacking(site, booking, spec, staying, devices),
        resized_at=booking.moment,
        had=0 if leaving else booking.had,
        home={} if leaving else booking.home,
    )


class _Choice:
    """Picks what goes: that which is named, or else that which is idle, or else the newest."""

    def __init__(
        self, site: Site, booking: Booking, spec: Spec, release: Release, work: Work
    ) -> None:
        self._site, self._booking, self._spec = site, booking, spec
        self._release, self._work = release, work
        self._where = f"reservations[{booking.position}]"
        self._count, required = booking.counts[0], spec.fewest_slots
        less_standby = self._count - max(0, booking.spec.standby - spec.standby)
        self._excess = self._count - min(spec.most_slots, max(required, less_standby))
        self._leaving, self._left = Counter[int](), self._excess
        self._idle_hosts = set(work.idle_hosts)

    def slots(self) -> Counter[int]:
        """Choose how many slots go on each host."""
        if self._release.hosts:
            self._take_named(self._release.hosts)
        elif self._excess > 0:
            self._take_unasked()
        return +self._leaving

    def _take(self, hosts: Iterable[int], most: Mapping[int, int]) -> None:
        """Take slots on each host in turn, until so many go there or enough go in all."""
        for host in hosts:
            more = max(0, min(self._left, most.get(host, 0) - self._leaving[host]))
            self._leaving[host] += more
            self._left -= more

    def _take_unasked(self) -> None:
        booking, work = self._booking, self._work
        by_age = booking.holding.by_age(booking.moment)
        newest = list(dict.fromkeys(span.host for span in reversed(by_age)))
        spare = Counter(booking.slots) - Counter([work.command_host or 0])
        self._take(newest, {host: self._slots_with(host, self._release.devices) for host in newest})
        self._take(newest, booking.impaired)
        idle = {host: min(spare[host], self._idle_slots(host)) for host in newest}
        unbound = [host for host in newest if host not in booking.running]
        self._take([*unbound, *work.idle_hosts, *newest], idle)
        if self._site.in_cloud and self._left:
            raise InvalidStatus(
                f"{self._where}: work runs in {self._left} of the slots that must go. Delete"
                " some of its servers or pods first, or name hosts in release.hosts, which"
                " deletes all of its work there."
            )
        seen = Counter(self._leaving)
        for span in reversed(by_age):
            seen[span.host] += span.slots
            self._take([span.host], {span.host: min(seen[span.host], spare[span.host])})

    def _take_named(self, hosts: Sequence[int]) -> None:
        where, held, spec = f"{self._where}.release.hosts", self._booking.slots, self._spec
        if unknown := [str(host) for host in hosts if host not in held]:
            raise InvalidInput(f"{where}: the reservation does not hold host {some(unknown)}")
        most = max(0, self._count - spec.minimum - spec.standby)
        if len(hosts) > most:
            raise InvalidInput(
                f"{where}: names {len(hosts)}, but only {most} of its {self._count} slots can go;"
                f" lower {'min' if spec.whole else 'amount'} further"
            )
        if (there := sum(held[host] for host in hosts)) < self._excess:
            raise InvalidInput(
                f"{where}: {self._excess} of its slots must go, and these hosts have only {there}"
            )
        self._leaving.update(hosts)
        self._left -= len(hosts)
        self._take(hosts, {host: self._idle_slots(host) for host in hosts})
        self._take(hosts, held)
        for host in hosts if self._site.in_cloud else ():
            if held[host] > self._leaving[host] > self._idle_slots(host):
                raise InvalidStatus(
                    f"{self._where}: {self._name(host)} would have more of its servers or pods than"
                    f" the {held[host] - self._leaving[host]} slots that stay there; delete some."
                )

    def _idle_slots(self, host: int) -> int:
        booking, work, held = self._booking, self._work, self._booking.slots[host]
        if self._site.in_cloud:
            is_open = host in booking.running or host in booking.opening
            busy = work.counts.get(host, held if is_open else 0)
            return max(0, held - busy)
        if host not in booking.running or host in self._idle_hosts:
            return held
        return self._slots_with(host, work.idle_devices.get(host, {}))

    def _slots_with(self, host: int, chosen: Held) -> int:
        """Count the slots on a host whose devices could all be among the chosen ones."""
        booking = self._booking
        counts = (
            len(set(numbers).intersection(chosen.get(name, ()))) // booking.spec.size[name]
            for name, numbers in booking.devices.get(host, {}).items()
            if name in booking.spec.size
        )
        return min(booking.slots[host], min(counts, default=0))

    def devices(self, staying: Slots) -> Mapping[int, Held]:
        """Choose the devices that stay. On a host that it leaves, the release takes them all."""
        booking, asked = self._booking, self._release.devices
        devices = dict(booking.devices)
        unmet = {name: set(numbers) for name, numbers in asked.items()}
        for host, held in booking.devices.items() if not self._spec.whole else ():
            if slots := staying.get(host, 0):
                devices[host] = self._staying_on(host, slots)
            for name in unmet.keys() & held.keys() if host in booking.slots else ():
                unmet[name] -= set(held[name]) - set(devices[host].get(name, ()) if slots else ())
        for name, numbers in unmet.items():
            if numbers:
                raise InvalidInput(
                    f"{self._where}.release.devices: {named({name: sorted(numbers)})} cannot go;"
                    f" name only what the reservation holds, and lower resources.{name} by as many"
                )
        return devices

    def _staying_on(self, host: int, slots: int) -> Devices:
        held, faults, staying = self._booking.devices[host], self._faults(host), {}
        for name, numbers in held.items():
            sound, needed = working(held, faults, name), slots * self._spec.size.get(name, 0)
            asked, count = self._release.devices.get(name, ()), max(0, len(sound) - needed)
            failed = [number for number in numbers if number not in sound]
            if asked and count:
                going = [number for number in sound if number in asked]
                if len(going) != count:
                    note = ", beside those that are out of service" if failed else ""
                    raise InvalidInput(
                        f"{self._where}.release.devices.{name}: names {len(going)} of those that it"
                        f" holds on {self._name(host)}, where {count} must go{note}"
                    )
            else:
                idle = self._work.idle_devices.get(host, {}).get(name, ())
                order = dict.fromkeys([*idle, *reversed(sound)])
                going = [number for number in order if number in sound][:count]
            failed.sort(key=lambda number: number in asked)
            going += failed[max(0, needed - len(sound)) :]
            if needed:
                staying[name] = [number for number in numbers if number not in going]
        return staying

    def _faults(self, host: int) -> Faults:
        return self._site.fleet.hosts[host].failed_devices

    def _name(self, host: int) -> str:
        return self._site.fleet.hosts[host].name


def _cut(booking: Booking, leaving: Slots, is_sized_anew: bool, to_close: set[int]) -> Booking:
    """Take slots from the newest spans of their hosts. Those on `to_close` become kept ones."""
    moment, left = booking.moment, Counter(leaving)
    present, staying = booking.holding.by_age(moment), dict[int, int]()
    for span in reversed(present):
        lost = min(span.slots, left[span.host])
        left[span.host] -= lost
        staying[id(span)] = span.slots - lost

    def is_given_up(span: Span) -> bool:
        return staying.get(id(span)) == 0

    rest = booking.convert(
        lambda span: is_given_up(span) and span.host in to_close, Kind.KEPT, since=moment
    ).release(is_given_up, since=moment)
    going_on = [span for span in present if not is_given_up(span)]
    if not is_sized_anew and all(staying[id(span)] == span.slots for span in going_on):
        return rest
    # All begin anew, and in order of age, so that the same slots stay the newest.
    ended = [span.cut_off(moment) if staying.get(id(span)) else span for span in rest.holding]
    new = [span._replace(id=0, start=moment, slots=staying[id(span)]) for span in going_on]
    return rest.with_spans([*ended, *new])


def _without_later_excess(booking: Booking, most: int) -> Booking:
    """Give up the slots that were to replace, after maintenance, ones that have now gone."""
    for moment in booking.breakpoints[1:]:
        if (excess := booking.count_at(moment) - most) > 0:
            booking = _with_fewer_from(booking, moment, excess)
    return booking


def _with_fewer_from(booking: Booking, moment: int, count: int) -> Booking:
    """Take so many slots from the spans that begin at a later moment, the newest first."""
    spans, emptied = list(booking.holding), set[int]()
    for position, span in reversed(list(enumerate(spans))):
        if count > 0 and (span.start, span.kind) == (moment, Kind.SLOT):
            if count < span.slots:
                spans[position] = span._replace(slots=span.slots - count)
            else:
                emptied.add(id(span))
            count -= span.slots
    return booking.with_spans(spans).release(lambda span: id(span) in emptied)


def _still_lacking(
    site: Site, booking: Booking, spec: Spec, staying: Slots, devices: Mapping[int, Held]
) -> Mapping[int, Mapping[str, int]]:
    """Count the devices that it still goes without."""
    if booking.kept:
        return booking.lacking
    lacking: dict[int, dict[str, int]] = {}
    for host, counts in booking.lacking.items():
        held, faults = devices.get(host, {}), site.fleet.hosts[host].failed_devices
        for name, count in counts.items():
            needed = staying.get(host, 0) * spec.size.get(name, 0)
            if (short := min(count, needed - len(working(held, faults, name)))) > 0:
                lacking.setdefault(host, {})[name] = short
    return lacking
