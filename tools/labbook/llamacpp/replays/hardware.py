"""Check that this machine has what a recipe needs. Without it, llama.cpp would quietly run other code."""

import ctypes
import ctypes.util
import platform
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

GPU_TYPES = {1, 2, 3}  # VkPhysicalDeviceType: integrated, discrete and virtual, but not a CPU
COOPMAT2_SHADER = "#version 460\n#extension GL_NV_cooperative_matrix2 : require\nvoid main() {}\n"
MAX_DEVICES = 64
MAX_EXTENSIONS = 2000
EXTENSION_BYTES = 260  # of a VkExtensionProperties


class Requirement(NamedTuple):
    description: str
    is_met: Callable[[], bool]


def describe(names: list[str]) -> str:
    """Put these keys of `REQUIREMENTS` into words."""
    return " and ".join(REQUIREMENTS[name].description for name in names) or "any CPU"


def find_missing(names: list[str]) -> list[str]:
    """Return those of these keys of `REQUIREMENTS` that this machine does not meet."""
    return [name for name in names if not REQUIREMENTS[name].is_met()]


def _vulkan_gpus() -> list[bytes]:
    """Return, for each GPU that the Vulkan loader finds, the names of its extensions in one string."""
    library = ctypes.util.find_library("vulkan-1" if sys.platform == "win32" else "vulkan")
    if library is None:
        return []
    try:
        vulkan = ctypes.CDLL(library)
    except OSError:
        return []
    instance = ctypes.c_void_p()
    create_info = ctypes.create_string_buffer(struct.pack("I", 1), 64)  # VkInstanceCreateInfo: only its type
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return []

    count = ctypes.c_uint32(MAX_DEVICES)
    handles = (ctypes.c_void_p * MAX_DEVICES)()
    failed = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), handles)
    devices = [] if failed else [ctypes.c_void_p(handle) for handle in handles[: count.value]]
    gpus = [_extensions(vulkan, device) for device in devices if _is_gpu(vulkan, device)]
    vulkan.vkDestroyInstance(instance, None)
    return gpus


def _is_gpu(vulkan: ctypes.CDLL, device: ctypes.c_void_p) -> bool:
    properties = ctypes.create_string_buffer(4096)  # more than a VkPhysicalDeviceProperties takes
    vulkan.vkGetPhysicalDeviceProperties(device, properties)
    device_type = struct.unpack_from("5I", properties)[4]
    return device_type in GPU_TYPES


def _extensions(vulkan: ctypes.CDLL, device: ctypes.c_void_p) -> bytes:
    count = ctypes.c_uint32(MAX_EXTENSIONS)
    extensions = ctypes.create_string_buffer(EXTENSION_BYTES * MAX_EXTENSIONS)
    vulkan.vkEnumerateDeviceExtensionProperties(device, None, ctypes.byref(count), extensions)
    return extensions.raw


def _glslc_knows_coopmat2() -> bool:
    if not shutil.which("glslc"):
        return False
    words = ["glslc", "-fshader-stage=compute", "--target-env=vulkan1.3", "-o", "-", "-"]
    return subprocess.run(words, input=COOPMAT2_SHADER.encode(), capture_output=True).returncode == 0


def _has_avx2() -> bool:
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    present = [*extensions.get("baseline", []), *extensions.get("found", [])]
    return "AVX2" in present or "X86_V3" in present  # NumPy's name for it from 2.4 on


REQUIREMENTS = {
    "avx2": Requirement("an x86 processor with AVX2", _has_avx2),
    "avx2-or-neon": Requirement(
        "an x86 processor with AVX2, or a 64-bit Arm",
        lambda: _has_avx2() or platform.machine().lower() in ("arm64", "aarch64"),
    ),
    "metal": Requirement(
        "a Mac with Apple silicon", lambda: (sys.platform, platform.machine()) == ("darwin", "arm64")
    ),
    "vulkan": Requirement("a GPU with a Vulkan driver", lambda: bool(_vulkan_gpus())),
    "glslc": Requirement("the Vulkan SDK's glslc on PATH", lambda: bool(shutil.which("glslc"))),
    "coopmat2": Requirement(
        "an NVIDIA GPU whose Vulkan driver has cooperative matrices 2",
        lambda: any(b"VK_NV_cooperative_matrix2" in extensions for extensions in _vulkan_gpus()),
    ),
    "glslc-coopmat2": Requirement("a glslc on PATH that knows that extension", _glslc_knows_coopmat2),
}
