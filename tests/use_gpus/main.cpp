// Makes every CUDA call of a link test, on each GPU and with no adapter. Prints a line for each GPU: its PCI
// address, and "dmabuf" if it could export one.
#include <algorithm>
#include <cstdio>
#include <thread>

#include "gpu/memory.h"

namespace fabscope {
namespace {

Result<> use_memory(const std::shared_ptr<const gpu::Context>& context, std::size_t size) {
  const auto allocated = gpu::Memory::allocate(context, size);
  if (!allocated) return fail(allocated.error());
  const gpu::Memory& memory = **allocated;
  std::vector<std::uint8_t> written(size);
  for (std::size_t at = 0; at < size; ++at) written[at] = static_cast<std::uint8_t>((at + 1) % 251);
  if (Result<> done = memory.write(written); !done) return done;
  if (context->supports_dmabuf()) {
    const Result<Descriptor> exported = memory.export_dmabuf();
    if (!exported) return fail(exported.error());
    if (!*exported) return fail("the dma-buf has no descriptor");
  }
  if (Result<> done = memory.prepare_for_peermem(); !done) return done;

  // A test reads on the threads of its streams.
  std::vector<std::uint8_t> tail(size - (size / 2));
  Result<> read;
  std::thread([&] { read = memory.read(size / 2, tail); }).join();
  if (!read) return read;
  if (!std::ranges::equal(tail, after(written, size / 2))) return fail("{} bytes came back changed", size);
  return {};
}

Result<> use_gpus() {
  const auto gpus = gpu::visible_gpus();
  if (!gpus) return fail(gpus.error());
  for (const model::TestGpu& each : *gpus) {
    const auto context = gpu::Context::open(each.index);
    if (!context) return fail(context.error());
    for (const std::size_t size : {1U, 4097U, 65536U, 3'000'001U}) {
      if (Result<> used = use_memory(*context, size); !used) return used;
    }
    fmt::print("{}{}\n", each.pci_address, (*context)->supports_dmabuf() ? " dmabuf" : "");
  }
  return {};
}

}  // namespace
}  // namespace fabscope

int main() {  // NOLINT(bugprone-exception-escape)
  const fabscope::Result<> used = fabscope::use_gpus();
  if (!used) fmt::print(stderr, "{}\n", used.error().message);
  return used ? 0 : 1;
}
