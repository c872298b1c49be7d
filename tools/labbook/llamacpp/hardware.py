"""Whether this machine has what a recipe needs. Without it, llama.cpp would quietly use the CPU."""

import ctypes
import ctypes.util
import platform
import shutil
import struct
import subprocess
import sys
from collections.abc import Callable

GPU_TYPES = {1, 2, 3}  # VkPhysicalDeviceType: integrated, discrete and virtual, but not a CPU
COOPMAT2_SHADER = "#version 460\n#extension GL_NV_cooperative_matrix2 : require\nvoid main() {}\n"


def vulkan_gpus() -> list[bytes]:
    """For each GPU that the Vulkan loader finds, the names of its extensions in one string."""
    try:
        vulkan = ctypes.CDLL(
            ctypes.util.find_library("vulkan-1" if sys.platform == "win32" else "vulkan") or "?"
        )
    except OSError:
        return []
    instance, count, devices = ctypes.c_void_p(), ctypes.c_uint32(64), (ctypes.c_void_p * 64)()
    create_info = ctypes.create_string_buffer(struct.pack("I", 1), 64)  # VkInstanceCreateInfo: only its type
    if vulkan.vkCreateInstance(create_info, None, ctypes.byref(instance)):
        return []
    failed = vulkan.vkEnumeratePhysicalDevices(instance, ctypes.byref(count), devices)
    gpus = []
    for device in map(ctypes.c_void_p, [] if failed else devices[: count.value]):
        properties, extensions = ctypes.create_string_buffer(4096), ctypes.create_string_buffer(260 * 2000)
        vulkan.vkGetPhysicalDeviceProperties(device, properties)
        vulkan.vkEnumerateDeviceExtensionProperties(
            device, None, ctypes.byref(ctypes.c_uint32(2000)), extensions
        )
        gpus += [extensions.raw] * (struct.unpack_from("5I", properties)[4] in GPU_TYPES)
    vulkan.vkDestroyInstance(instance, None)
    return gpus


def _glslc_knows_coopmat2() -> bool:
    words = ["glslc", "-fshader-stage=compute", "--target-env=vulkan1.3", "-o", "-", "-"]
    return bool(shutil.which("glslc")) and not (
        subprocess.run(words, input=COOPMAT2_SHADER.encode(), capture_output=True).returncode
    )


NEEDS: dict[str, tuple[str, Callable[[], object]]] = {
    "metal": ("a Mac with Apple silicon", lambda: (sys.platform, platform.machine()) == ("darwin", "arm64")),
    "vulkan": ("a GPU with a Vulkan driver", vulkan_gpus),
    "glslc": ("the Vulkan SDK's glslc on PATH", lambda: shutil.which("glslc")),
    "coopmat2": (
        "an NVIDIA GPU whose Vulkan driver has cooperative matrices 2",
        lambda: any(b"VK_NV_cooperative_matrix2" in gpu for gpu in vulkan_gpus()),
    ),
    "glslc-coopmat2": ("a glslc on PATH that knows that extension", _glslc_knows_coopmat2),
}


def in_words(needs: list[str]) -> str:
    return " and ".join(NEEDS[need][0] for need in needs) or "any CPU"


def lacking(needs: list[str]) -> list[str]:
    return [need for need in needs if not NEEDS[need][1]()]
