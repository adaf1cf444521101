"""nova-compute on a small fake hypervisor. The cloud's own Python runs this file."""

from nova.cmd.compute import main  # First, as it sets up Nova's threading.

# isort: split
import time
from io import BytesIO

import cloud_layout as layout
from nova.compute import manager, power_state
from nova.image import glance
from nova.virt import fake, node


class SlowDisk(BytesIO):
    def read(self, size=-1):
        if not (chunk := super().read(size)):
            time.sleep(layout.UPLOAD_SECONDS)
        return chunk


class TestCloudDriver(fake.FakeDriver):
    """Nova's own fake has a new id and no servers at each start, so it cannot be restarted."""

    vcpus = layout.COMPUTE_SIZE["vcpus"]
    memory_mb = layout.COMPUTE_SIZE["memory_mb"]
    local_gb = layout.COMPUTE_SIZE["local_gb"]

    def init_host(self, host):
        super().init_host(host)
        self._set_nodes([layout.COMPUTES[host]])

    def get_nodenames_by_uuid(self, refresh=False):
        return {node.get_local_node_uuid(): layout.COMPUTES[self._host]}

    def get_available_resource(self, nodename):
        return super().get_available_resource(nodename) | {"uuid": node.get_local_node_uuid()}

    def snapshot(self, context, instance, image_id, update_task_state):
        """As a real driver does, it uploads the image, which makes that active."""
        super().snapshot(context, instance, image_id, update_task_state)
        formats = {"disk_format": "raw", "container_format": "bare"}
        disk = SlowDisk if instance.display_name == layout.SLOW_TO_SAVE else BytesIO
        glance.API().update(context, image_id, formats, disk(bytes(1024)))

    def resume_state_on_host_boot(self, context, instance, *_, **__):
        flavor = instance.flavor
        self.resources.claim(flavor.vcpus, flavor.memory_mb, flavor.root_gb)
        running = fake.FakeInstance(instance.name, power_state.RUNNING, instance.uuid)
        self.instances[instance.uuid] = running


def lingering(give_up_allocation):
    """Widens a gap that every deletion has."""

    def slowly(self, context, instance):
        give_up_allocation(self, context, instance)
        if instance.display_name == layout.LINGERING:
            time.sleep(layout.LINGER_SECONDS)

    return slowly


if __name__ == "__main__":
    manager.ComputeManager._complete_deletion = lingering(manager.ComputeManager._complete_deletion)
    fake.TestCloudDriver = TestCloudDriver  # Nova looks for drivers only in nova.virt.
    main()
