"""The short report: each device's known answers and speeds, in this process."""

from ceras.doctor import description
from ceras.doctor.speeds import speeds
from ceras.runtime import disk_cache, known_answers
from ceras.runtime.selection import DeviceInfo, listed_devices


def _examine(info: DeviceInfo) -> bool:
    from ceras.runtime.opencl import OpenCLDevice

    device = OpenCLDevice(listed_devices()[info])
    target = device.target
    for line in description.limits(info, device):
        print(f"  {line}")
    cases = known_answers.CASES
    if target.has_tensor_cores:
        cases = cases | {"tensor cores": known_answers.large_product}
    if target.has_warp_groups:
        cases = cases | {"wgmma": known_answers.warp_group_products}
    faults = {name: known_answers.fault(device, target, case) for name, case in cases.items()}
    for name, fault in faults.items():
        print(f"  {name}: {f'FAILED: {fault}' if fault else 'ok'}", flush=True)
    print(f"  matrix unit: {description.matrix_unit(device)}", flush=True)
    if is_sound := not any(faults.values()):
        for line in speeds(device):
            print(f"  {line}", flush=True)
    return is_sound


def report() -> int:
    """Prints the report. The exit status is 0 if there are devices, and all are sound."""
    print(*description.versions(), sep="\n")
    for name, value in description.variables().items():
        print(f"{name}={value}")
    print(f"Cache: {disk_cache.folder()}", *description.platforms(), sep="\n")
    verdicts = []
    for info in listed_devices():
        print(f"\n{description.heading(info)}")
        try:
            verdicts.append(_examine(info))
        except Exception as error:  # The other devices must still be reported.
            print(f"  FAILED: {type(error).__name__}: {error}", flush=True)
            verdicts.append(False)
    for line in description.missing_gpu([*listed_devices()]):
        print(line)
    return 0 if verdicts and all(verdicts) else 1
