// Scenarios for the recording of memory, copies and the objects of a graphics API.

#include <algorithm>
#include <cstring>

#include "tests/cuda/scenario.hpp"

namespace scenario::memory_records {
namespace {

constexpr std::size_t kChunk = 2 * kMebibyte;

CUdeviceptr device_memory(std::size_t size) {
  CUdeviceptr address = 0;
  check(cuMemAlloc_v2(&address, size));
  return address;
}

void fill(const Memory& memory, unsigned seed) {
  std::ranges::copy(pattern(memory.size(), seed), memory.data());
}

// Each kind has a size of its own, so the peak tells which were counted.
SCENARIO(memory_kinds) {
  const std::array all{Memory(kMebibyte),
                       Memory(2 * kMebibyte, Memory::kManaged),
                       Memory(4 * kMebibyte, Memory::kPooled),
                       Memory(8 * kMebibyte, Memory::kVirtual),
                       Memory(64 * kMebibyte, Memory::kPinned),
                       Memory(65 * kMebibyte, Memory::kRegistered)};
  CUdeviceptr address = 0;
  std::size_t pitch = 0;
  check(cuMemAllocPitch_v2(&address, &pitch, 1000, 16 << 10, 4));
  CUarray array = nullptr;
  const CUDA_ARRAY_DESCRIPTOR shape{2048, 1024, CU_AD_FORMAT_FLOAT, 4};
  check(cuArrayCreate_v2(&array, &shape));
  CUmipmappedArray mipmap = nullptr;
  const CUDA_ARRAY3D_DESCRIPTOR first_level{1024, 1024, 0, CU_AD_FORMAT_HALF, 2};
  check(cuMipmappedArrayCreate(&mipmap, &first_level, 2));
  const std::size_t shared = 128 * kMebibyte;
  CUipcMemHandle handle{};
  std::memcpy(&handle, &shared, sizeof shared);
  check(cuIpcOpenMemHandle_v2(&address, handle, 0));
  gpu.work(0);
}

// Allocates 8 MiB, lets go of it in the way that is named, and allocates 16 MiB.
SCENARIO(memory_lifetime) {
  const std::string& way = word(0);
  CUdeviceptr range = 0;
  CUmemGenericAllocationHandle handle = 0;
  CUcontext context = nullptr;
  if (way.starts_with("virtual")) {
    const CUmemAllocationProp properties{1, CU_MEM_HANDLE_TYPE_NONE, {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
    check(cuMemAddressReserve(&range, 4 * kChunk, 0, 0, 0));
    for (int chunk = 0; chunk < 4; ++chunk) {
      check(cuMemCreate(&handle, kChunk, &properties, 0));
      check(cuMemMap(range + chunk * kChunk, kChunk, 0, handle, 0));
      if (way != "virtual-unmapped") check(cuMemRelease(handle));
      auto* inside = reinterpret_cast<void*>(range + chunk * kChunk + 8);  // NOLINT(*-int-to-ptr)
      if (way == "virtual-retained") check(cuMemRetainAllocationHandle(&handle, inside));
    }
    if (way != "virtual-released") check(cuMemUnmap(range, 4 * kChunk));
  } else if (way == "pooled-free") {
    check(cuMemAllocAsync(&range, 4 * kChunk, nullptr));
    gpu.work(50);
    check(cuMemsetD8Async(range, 0, 4 * kChunk, nullptr));
    check(cuMemFreeAsync(range, nullptr));
  } else if (way == "failed-free") {
    say("free", cuMemFreeHost(reinterpret_cast<void*>(device_memory(4 * kChunk))));  // NOLINT(*-int-to-ptr)
  } else if (way == "reset") {
    device_memory(4 * kChunk);
    check(cuDevicePrimaryCtxReset_v2(0));
    check(cuDevicePrimaryCtxRetain(&context, 0));
  } else {
    check(cuCtxCreate_v2(&context, 0, 0));
    check(way == "destroy" ? cuMemAlloc_v2(&range, 4 * kChunk)
                           : cuMemAllocAsync(&range, 4 * kChunk, nullptr));
    check(cuCtxDestroy_v2(context));
  }
  gpu.make_current();
  device_memory(8 * kChunk);
  check(cuCtxSynchronize());
}

SCENARIO(memory_too_much) {
  CUdeviceptr address = 0;
  say("allocate", cuMemAlloc_v2(&address, std::size_t{3} << 40));
}

SCENARIO(memory_invalid_calls) {
  const Memory device(kMebibyte);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  say("allocate", cuMemAlloc_v2(nullptr, 16));
  say("array", cuArrayCreate_v2(nullptr, nullptr));
  say("free", cuMemFree_v2(device.address() + 8));
  say("upload", cuMemcpyHtoD_v2(device.address(), nullptr, kMebibyte));
  say("rectangle", cuMemcpy2D_v2(nullptr));
  say("map", cuGraphicsMapResources(3, nullptr, nullptr));
  say("load", cuModuleLoadData(&module, nullptr));
  say("file", cuModuleLoad(&module, "missing.ptx"));
  say("look up", cuModuleGetFunction(&function, gpu.module(), nullptr));
}

// Each copy has a size of its own.
SCENARIO(memory_copies) {
  const Memory device(kMebibyte), other(kMebibyte), managed(kMebibyte, Memory::kManaged);
  const Memory pageable(kMebibyte, Memory::kPageable), pinned(kMebibyte, Memory::kPinned);
  const Memory registered(kMebibyte, Memory::kRegistered);
  fill(pageable, 1);
  check(cuMemsetD8_v2(device.address(), 1, kMebibyte));
  check(cuMemsetD32Async(other.address(), 2, kMebibyte / 4, nullptr));
  check(cuMemcpyHtoD_v2(device.address() + 64, pageable.data(), 100'001));
  check(cuMemcpyDtoHAsync_v2(pinned.data() + 64, device.address(), 100'002, nullptr));
  check(cuMemcpy(registered.address(), device.address(), 100'003));
  check(cuMemcpyAsync(managed.address(), pageable.address(), 100'004, nullptr));
  check(cuMemcpy(pinned.address(), pageable.address(), 100'005));
  check(cuMemcpyDtoD_v2(other.address(), device.address(), 100'006));
  check(cuMemcpyHtoD_v2_ptds(other.address(), pinned.data(), 100'007));
  CUarray array = nullptr;
  const CUDA_ARRAY_DESCRIPTOR shape{64, 64, CU_AD_FORMAT_FLOAT, 1};
  check(cuArrayCreate_v2(&array, &shape));
  const CUDA_MEMCPY2D rectangle{.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .srcHost = pageable.data(),
                                .srcPitch = 1024,
                                .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                .dstArray = array,
                                .WidthInBytes = 200,
                                .Height = 10};
  check(cuMemcpy2D_v2(&rectangle));
  const CUDA_MEMCPY3D box{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = device.address(),
                          .srcPitch = 128,
                          .srcHeight = 16,
                          .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                          .dstDevice = pageable.address(),
                          .dstPitch = 256,
                          .dstHeight = 16,
                          .WidthInBytes = 100,
                          .Height = 10,
                          .Depth = 3};
  check(cuMemcpy3D_v2(&box));
  const auto stream = new_stream();
  std::array to{device.address(), pinned.address()}, from{registered.address(), other.address()};
  std::array<std::size_t, 2> sizes{4000, 5000};
  std::array<int, 6> attributes{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  std::size_t first = 0;
  check(cuMemcpyBatchAsync_v2(to.data(), from.data(), sizes.data(), 2, &attributes, &first, 1, stream.get()));
  CUDA_MEMCPY3D_BATCH_OP operation{{CU_MEMCPY_OPERAND_TYPE_POINTER, {{other.address()}}},
                                   {CU_MEMCPY_OPERAND_TYPE_POINTER, {{pinned.address()}}},
                                   {100, 10, 7},
                                   CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  check(cuMemcpy3DBatchAsync_v2(1, &operation, 0, stream.get()));
  check(cuCtxSynchronize());
  const PrimaryContext second(1);
  const Memory remote(kMebibyte);
  check(cuMemcpyPeer(remote.address(), second.context(), device.address(), gpu.context(), 6000));
  say_hash("remote", read_all(remote));
  gpu.make_current();
  say_hash("pageable", pageable.bytes());
}

// A copy behind a kernel that ends only once the program has gone on. A call that blocks would hang.
SCENARIO(memory_behind_kernel) {
  const Memory device(kMebibyte), pinned(kMebibyte, Memory::kPinned);
  const HostFlag flag;
  gpu.wait_for(flag);
  check(cuMemcpyHtoDAsync_v2(device.address(), pinned.data(), kMebibyte, nullptr));
  check(cuMemcpyDtoHAsync_v2(pinned.data(), device.address(), kMebibyte, nullptr));
  check(cuMemsetD8_v2(device.address(), 0, kMebibyte));
  device_memory(64 * kMebibyte);
  flag.set();
  say("wait", cuCtxSynchronize());
}

SCENARIO(memory_in_capture) {
  const Memory device(kMebibyte), pinned(kMebibyte, Memory::kPinned);
  const auto stream = new_stream(CU_STREAM_NON_BLOCKING);
  const auto graph = capture_graph(stream.get(), [&] {
    CUdeviceptr scratch = 0;
    check(cuMemAllocAsync(&scratch, 8 * kMebibyte, stream.get()));
    check(cuMemcpyHtoDAsync_v2(device.address(), pinned.data(), kMebibyte, stream.get()));
    check(cuMemFreeAsync(scratch, stream.get()));
  });
  say("invalidated", test_cuda::count("invalidated captures"));
}

// Moves 1 MiB in each of 24 rounds, in the way that is named, from or to the kind of memory that is named.
SCENARIO(memory_rounds) {
  const std::string& way = word(0);
  const Memory device(kMebibyte), other(kMebibyte);
  const Memory host(kMebibyte, word(1) == "pinned" ? Memory::kPinned : Memory::kPageable);
  const auto upload = [&] { check(cuMemcpyHtoDAsync_v2(device.address(), host.data(), kMebibyte, nullptr)); };
  const auto download = [&] {
    check(cuMemcpyDtoHAsync_v2(host.data(), device.address(), kMebibyte, nullptr));
  };
  const auto wait = [] { check(cuStreamSynchronize(nullptr)); };
  const auto change = [](void* bytes) { ++static_cast<char*>(bytes)[0]; };
  const auto event = new_event();
  const HostFlag flag;
  fill(host, 1);
  upload();
  wait();
  if (way == "filled-in-stream") gpu.wait_for(flag);
  for (unsigned round = 0; round < 24; ++round) {
    if (way != "same-download") gpu.mix_into(device.address(), other.address(), kMebibyte, round + 1);
    if (way == "filled-in-stream") {
      check(cuLaunchHostFunc(nullptr, change, host.data()));
      upload();
      continue;
    }
    if (way == "same-upload") {
      upload();
    } else if (way == "cleared-after-event") {
      download();
      check(cuEventRecord(event.get(), nullptr));
      check(cuEventSynchronize(event.get()));
      std::ranges::fill(host.bytes(), 0);
    } else {
      download();
      wait();
      // The samples miss this byte.
      if (way == "changed-trip") ++host.data()[1000];
      if (way != "same-download") upload();
    }
    wait();
  }
  flag.set();
  wait();
}

// Allocates in each of 40 rounds, and frees as is named.
SCENARIO(memory_loop) {
  std::vector<CUdeviceptr> kept;
  for (int round = 0; round < 40; ++round) {
    if (word(0) != "up-front") {
      kept.push_back(device_memory(kMebibyte));
    } else if (round == 0) {
      while (kept.size() < 1200) kept.push_back(device_memory(kept.size() < 40 ? kMebibyte : 512));
      check(cuMemsetD8_v2(kept.front(), 0, kMebibyte));
    }
    gpu.mix_into(kept.back(), kept.back(), 4, 1);
    if (word(0) == "each-round") check(cuMemFree_v2(kept.back()));
  }
  check(cuCtxSynchronize());
  if (word(0) != "at-the-end") return;
  for (const CUdeviceptr address : kept) check(cuMemFree_v2(address));
}

// Times each launch with a new pair of events, and destroys them when the word says.
SCENARIO(memory_events) {
  std::vector<Owned<CUevent>> events;
  for (int round = 0; round < 300; ++round) {
    check(cuEventRecord(events.emplace_back(new_event()).get(), nullptr));
    gpu.work(0);
    check(cuEventRecord(events.emplace_back(new_event()).get(), nullptr));
    if (word(0) == "each-round") events.clear();
  }
  check(cuCtxSynchronize());
  float elapsed = 0;
  for (std::size_t i = 0; i < events.size(); i += 2)
    check(cuEventElapsedTime(&elapsed, events[i].get(), events[i + 1].get()));
  for (Owned<CUevent>& event : events) {
    if (word(0) == "never") std::ignore = event.release();
  }
}

SCENARIO(memory_copies_in_a_graph) {
  const Memory device(kMebibyte);
  const Memory pinned(kMebibyte, Memory::kPinned);
  const auto stream = new_stream();
  const auto graph = capture_graph(stream.get(), [&] {
    check(cuMemcpyHtoDAsync_v2(device.address(), pinned.data(), 1000, stream.get()));
    gpu.mix_into(device.address(), device.address(), 4, 1, stream.get());
    check(cuMemcpyDtoHAsync_v2(pinned.data(), device.address(), 30, stream.get()));
  });
  for (int round = 0; round < 300; ++round) check(cuGraphLaunch(graph.get(), stream.get()));
  check(cuCtxSynchronize());
}

// These functions came with CUDA 13.2, so the program looks them up, and still loads on an older driver.
SCENARIO(memory_copies_with_attributes) {
  const auto look_up = [](const char* name) {
    void* address = nullptr;
    check(cuGetProcAddress(name, &address, 13000, 0));
    return address;
  };
#define LOOK_UP(name) reinterpret_cast<decltype(&name)>(look_up(#name))
  const Memory device(kMebibyte);
  const Memory pinned(kMebibyte, Memory::kPinned);
  const auto stream = new_stream();
  std::array<int, 6> attributes{CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  check(LOOK_UP(cuMemcpyWithAttributesAsync)(device.address(), pinned.address(), 1000, &attributes,
                                             stream.get()));
  CUDA_MEMCPY3D_BATCH_OP operation{{CU_MEMCPY_OPERAND_TYPE_POINTER, {{device.address()}}},
                                   {CU_MEMCPY_OPERAND_TYPE_POINTER, {{pinned.address()}}},
                                   {5, 3, 2},
                                   CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
  check(LOOK_UP(cuMemcpy3DWithAttributesAsync)(&operation, 0, stream.get()));
#undef LOOK_UP
  check(cuCtxSynchronize());
}

// Maps two objects in each of 12 frames, with one call or with two.
SCENARIO(memory_interop) {
  std::array<CUgraphicsResource, 2> resources{};
  check(cuGraphicsGLRegisterBuffer(resources.data(), 1024, 0));
  check(cuGraphicsGLRegisterImage(&resources[1], 64, 0, 0));
  const unsigned each = word(0) == "apart" ? 1 : 2;
  for (int frame = 0; frame < 12; ++frame) {
    for (unsigned first = 0; first < 2; first += each)
      check(cuGraphicsMapResources(each, &resources.at(first), nullptr));
    CUdeviceptr address = 0;
    check(cuGraphicsResourceGetMappedPointer_v2(&address, nullptr, resources[0]));
    gpu.mix_into(address, address, 64, 1);
    check(cuGraphicsUnmapResources(2, resources.data(), nullptr));
    check(cuCtxSynchronize());
  }
  for (CUgraphicsResource resource : resources) check(cuGraphicsUnregisterResource(resource));
}

}  // namespace
}  // namespace scenario::memory_records
