// The functions that libibverbs exports.
#include <arpa/inet.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "objects.h"

namespace fake {

std::string setting(const char* name) {
  const char* value = std::getenv((std::string("FAKE_VERBS_") + name).c_str());  // NOLINT(*-mt-unsafe)
  return value == nullptr ? "" : value;
}

/// Opened on loading, since a server soon gives up root.
const int kLog = open(setting("LOG").c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

World& world() {
  static auto* const kWorld = new World;  // Threads may outlive main.
  return *kWorld;
}

namespace {

std::vector<ibv_device>& devices() {
  static std::vector<ibv_device> all = [] {
    std::vector<ibv_device> made;
    const bool has_rails = !setting("RAILS").empty();
    std::istringstream names(has_rails ? setting("RAILS") : "fake0");
    for (std::string name; names >> name;) {
      ibv_device& device = made.emplace_back();
      name.copy(device.name, sizeof device.name - 1);
      (setting("SYSFS") + (has_rails ? "/class/infiniband/" + name : ""))
          .copy(device.ibdev_path, sizeof device.ibdev_path - 1);
    }
    return made;
  }();
  return all;
}

/// ThreadSanitizer cannot see that a static of this library is made only once, so they are made on loading.
[[maybe_unused]] const auto kMade = std::pair(&world(), &devices());

}  // namespace

std::size_t rail_of(const ibv_context* context) {
  return static_cast<std::size_t>(context->device - devices().data());
}

std::uint16_t lid_of(unsigned port) {
  return static_cast<std::uint16_t>(std::stoul("0" + setting("LID")) + (port == 2 ? 100 : 0));
}

/// Laid out as mlx5 does it: each address once for each type.
std::vector<ibv_gid_entry> gid_table() {
  const std::string types = setting("ROCE");
  std::vector<ibv_gid_entry> table;
  const auto add = [&](const std::string& address, ibv_gid_type type) {
    table.push_back({.gid_index = static_cast<std::uint32_t>(table.size()), .gid_type = type});
    inet_pton(AF_INET6, address.c_str(), table.back().gid.raw);
  };
  if (types.empty()) add("fe80::" + setting("LID"), IBV_GID_TYPE_IB);
  for (const char* address : {"fe80::1", "::ffff:192.0.2.9", "::ffff:127.0.0.1", "::1"}) {
    if (types.find("v1") != std::string::npos) add(address, IBV_GID_TYPE_ROCE_V1);
    if (types.find("v2") != std::string::npos) add(address, IBV_GID_TYPE_ROCE_V2);
  }
  return table;
}

namespace {

std::vector<std::uint16_t> pkey_table() {
  std::istringstream words(setting("PKEYS").empty() ? "ffff" : setting("PKEYS"));
  std::vector<std::uint16_t> table;
  for (std::uint16_t pkey = 0; words >> std::hex >> pkey;) table.push_back(pkey);
  table.resize(8);
  return table;
}

/// What the kernel requires of each change of state, besides IBV_QP_STATE.
int required(ibv_qp_type type, ibv_qp_state state) {
  const bool datagram = type == IBV_QPT_UD;
  if (state == IBV_QPS_INIT)
    return IBV_QP_PKEY_INDEX | IBV_QP_PORT | (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
  if (state == IBV_QPS_RTR) {
    const int path = datagram ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
    const bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
    return path | (responds ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0);
  }
  if (type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND)
    return IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC;
  return IBV_QP_SQ_PSN | (type == IBV_QPT_XRC_RECV ? IBV_QP_TIMEOUT : 0);
}

ibv_qp* make_pair(ibv_context* context, ibv_qp_type type, ibv_cq* sends, ibv_cq* receives,
                  ibv_qp_cap capacity) {
  errno = EINVAL;
  if (capacity.max_inline_data > kLargestInline) return nullptr;
  auto* pair =
      new Pair{{.context = context, .send_cq = sends, .recv_cq = receives, .qp_type = type}, capacity};
  pair->inbox = {static_cast<Queue*>(receives), capacity.max_recv_wr};
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof allowed, &allowed);
  pair->processors = static_cast<std::uint64_t>(CPU_COUNT(&allowed));
  const char* scatter = std::getenv("MLX5_SCATTER_TO_CQE");  // NOLINT(*-mt-unsafe)
  pair->scatters = scatter == nullptr || std::strcmp(scatter, "0") != 0;
  pair->is_slow = setting("SLOW") == context->device->name;
  plug_in(*pair);
  return pair;
}

int describe_port(ibv_context* context, std::uint8_t port, ibv_port_attr* state, std::size_t /*size*/) {
  const bool ethernet = !setting("ROCE").empty() || (port == 1 && !setting("MIXED").empty());
  const std::map<std::string, ibv_mtu> mtus{
      {"", IBV_MTU_4096}, {"2048", IBV_MTU_2048}, {"1024", IBV_MTU_1024}};
  *state = {.state = port == 2 && setting("FAULT") == "unmanaged" ? IBV_PORT_INIT : IBV_PORT_ACTIVE,
            .max_mtu = IBV_MTU_4096,
            .active_mtu = mtus.at(setting("MTU")),
            .gid_tbl_len = 16,
            .max_msg_sz = kLargestMessage,
            .pkey_tbl_len = static_cast<std::uint16_t>(pkey_table().size()),
            .lid = ethernet ? std::uint16_t{0} : lid_of(port),
            .lmc = ethernet ? std::uint8_t{0} : kLmc,
            .active_width = 2,
            .active_speed = static_cast<std::uint8_t>(setting("SYSFS").empty() ? 32 : 128),
            .link_layer =
                static_cast<std::uint8_t>(ethernet ? IBV_LINK_LAYER_ETHERNET : IBV_LINK_LAYER_INFINIBAND)};
  if (setting("DOWN") == context->device->name) state->state = IBV_PORT_DOWN;
  return port == 1 || port == 2 ? 0 : EINVAL;
}

void install_xrc(verbs_context& extended) {
  extended.open_xrcd = [](ibv_context* context, ibv_xrcd_init_attr*) { return new ibv_xrcd{context}; };
  extended.close_xrcd = [](ibv_xrcd* domain) { return delete domain, 0; };
  extended.create_qp_ex = [](ibv_context* context, ibv_qp_init_attr_ex* wanted) {
    const bool sound = wanted->qp_type == IBV_QPT_XRC_RECV && wanted->xrcd != nullptr;
    return sound ? make_pair(context, wanted->qp_type, nullptr, nullptr, {}) : nullptr;
  };
  extended.create_srq_ex = [](ibv_context* context, ibv_srq_init_attr_ex* wanted) -> ibv_srq* {
    if (wanted->srq_type != IBV_SRQT_XRC || wanted->xrcd == nullptr) return nullptr;
    const std::scoped_lock lock(world().mutex);
    auto* queue = new SharedQueue{
        {context}, world().next_key++, {static_cast<Queue*>(wanted->cq), wanted->attr.max_wr}};
    return world().shared_queues[queue->number] = queue;
  };
  extended.get_srq_num = [](ibv_srq* queue, std::uint32_t* number) {
    return *number = static_cast<SharedQueue*>(queue)->number, 0;
  };
}

/// Null unless it is memory of tests/fake_cuda.
std::uint8_t* gpu_bytes(std::uint64_t address, std::size_t size, bool& is_synchronous) {
  const auto find = reinterpret_cast<std::uint8_t* (*)(std::uint64_t, std::size_t, bool*)>(
      dlsym(RTLD_DEFAULT, "fake_cuda_bytes"));
  return find == nullptr ? nullptr : find(address, size, &is_synchronous);
}

bool registers_by(const char* way) {
  return setting("GPU").empty() || setting("GPU").find(way) != std::string::npos;
}

ibv_mr* add_region(ibv_pd* domain, void* start, std::size_t size, unsigned access, void* bytes) {
  const std::scoped_lock lock(world().mutex);
  const std::uint32_t key = world().next_key++;
  if ((access & IBV_ACCESS_RELAXED_ORDERING) != 0) ++world().relaxed_regions;
  return world().regions[key] = new Region{
             {domain->context, domain, start, size, 0, key, key}, access, static_cast<std::uint8_t*>(bytes)};
}

void log_pair(const Pair& pair) {
  const ibv_qp_attr& set = pair.attributes;
  const std::map<std::string, std::uint64_t> facts{
      {"type", pair.qp_type},
      {"port", set.port_num},
      {"dlid", set.ah_attr.dlid},
      {"sl", set.ah_attr.sl},
      {"global", set.ah_attr.is_global},
      {"sgid_index", set.ah_attr.grh.sgid_index},
      {"path_bits", set.ah_attr.src_path_bits},
      {"traffic_class", set.ah_attr.grh.traffic_class},
      {"static_rate", set.ah_attr.static_rate},
      {"mtu", 128U << set.path_mtu},
      {"rd_atomic", set.max_rd_atomic},
      {"access", set.qp_access_flags},
      {"pkey_index", set.pkey_index},
      {"processors", pair.processors},
      {"relaxed_regions", world().relaxed_regions},
      {"scatters", pair.scatters},
      {"migrated", pair.migrated},
      {"messages", pair.posted},
      {"posts", pair.posts},
      {"signalled", pair.signalled},
      {"inline", pair.inlined},
      {"allocations", pair.last_allocation - pair.first_allocation}};
  std::ostringstream line;
  for (const auto& [name, value] : facts)
    line << (line.tellp() == 0 ? "{\"" : ",\"") << name << "\":" << value;
  line << "}\n";
  std::ignore = write(kLog, line.str().data(), line.str().size());
}

}  // namespace
}  // namespace fake

using namespace fake;

// The header's own parameter names differ from the house style.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

ibv_device** ibv_get_device_list(int* count) {
  // qperf releases it with free().
  auto** list = static_cast<ibv_device**>(std::calloc(devices().size() + 1, sizeof(void*)));
  for (std::size_t index = 0; index < devices().size(); ++index) list[index] = &devices()[index];
  if (count != nullptr) *count = static_cast<int>(devices().size());
  return list;
}

void ibv_free_device_list(ibv_device** list) { std::free(static_cast<void*>(list)); }

const char* ibv_get_device_name(ibv_device* device) { return device->name; }

ibv_context* ibv_open_device(ibv_device* device) {
  auto* extended = new verbs_context{.query_port = describe_port, .sz = sizeof(verbs_context)};
  extended->context.device = device;
  extended->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
  install_xrc(*extended);
  setting("NULL").empty() ? install_transport(extended->context.ops) : install_null(extended->context.ops);
  return &extended->context;
}

int ibv_close_device(ibv_context* context) { return delete verbs_get_ctx(context), 0; }

int ibv_query_device(ibv_context* /*context*/, ibv_device_attr* limits) {
  *limits = {.max_qp_wr = 4096,
             .max_cqe = 8192,
             .max_qp_rd_atom = 16,
             .max_qp_init_rd_atom = 16,
             .atomic_cap = IBV_ATOMIC_HCA,
             .phys_port_cnt = static_cast<std::uint8_t>(setting("RAILS").empty() ? 2 : 1)};
  return 0;
}

ssize_t _ibv_query_gid_table(ibv_context* /*context*/, ibv_gid_entry* entries, std::size_t /*room*/,
                             std::uint32_t /*flags*/, std::size_t /*size*/) {
  ssize_t count = 0;
  for (const std::uint32_t port : {1U, 2U}) {
    for (ibv_gid_entry entry : gid_table()) entry.port_num = port, entries[count++] = entry;
  }
  return count;
}

int ibv_query_pkey(ibv_context* /*context*/, std::uint8_t /*port*/, int index, __be16* pkey) {
  return *pkey = htons(pkey_table().at(static_cast<std::size_t>(index))), 0;
}

ibv_pd* ibv_alloc_pd(ibv_context* context) { return new ibv_pd{context}; }

int ibv_dealloc_pd(ibv_pd* domain) { return delete domain, 0; }

ibv_mr* ibv_reg_mr_iova2(ibv_pd* domain, void* start, std::size_t size, std::uint64_t /*iova*/,
                         unsigned access) {
  bool is_synchronous = false;
  std::uint8_t* on_gpu = gpu_bytes(reinterpret_cast<std::uintptr_t>(start), size, is_synchronous);
  if (on_gpu == nullptr) return add_region(domain, start, size, access, start);
  errno = EFAULT;
  return registers_by("peermem") && is_synchronous ? add_region(domain, start, size, access, on_gpu)
                                                   : nullptr;
}

ibv_mr* ibv_reg_dmabuf_mr(ibv_pd* domain, std::uint64_t offset, std::size_t size, std::uint64_t iova,
                          int file, int access) {
  errno = EOPNOTSUPP;
  if (!registers_by("dmabuf")) return nullptr;
  std::array<std::uint64_t, 2> range{};
  const auto page = static_cast<std::uint64_t>(getpagesize());
  bool is_synchronous = false;
  const bool is_sound = pread(file, range.data(), sizeof range, 0) > 0 && size > 0 &&
                        offset + size <= range[1] && offset % page == iova % page;
  std::uint8_t* on_gpu = is_sound ? gpu_bytes(range[0] + offset, size, is_synchronous) : nullptr;
  errno = EINVAL;
  if (on_gpu == nullptr) return nullptr;
  return add_region(domain, reinterpret_cast<void*>(iova), size, static_cast<unsigned>(access), on_gpu);
}

ibv_mr*(ibv_reg_mr)(ibv_pd* domain, void* start, std::size_t size, int access) {
  return ibv_reg_mr_iova2(domain, start, size, 0, static_cast<unsigned>(access));
}

int ibv_dereg_mr(ibv_mr* region) {
  const std::scoped_lock lock(world().mutex);
  world().regions.erase(region->lkey);
  return delete static_cast<Region*>(region), 0;
}

ibv_comp_channel* ibv_create_comp_channel(ibv_context* context) {
  return new ibv_comp_channel{context, eventfd(0, EFD_SEMAPHORE)};
}

int ibv_destroy_comp_channel(ibv_comp_channel* channel) {
  close(channel->fd);
  return delete channel, 0;
}

namespace {
/// Each channel serves one queue.
std::map<const ibv_comp_channel*, ibv_cq*> queue_of_channel;
}  // namespace

ibv_cq* ibv_create_cq(ibv_context* context, int entries, void* /*user*/, ibv_comp_channel* channel,
                      int /*vector*/) {
  const std::scoped_lock lock(world().mutex);
  return queue_of_channel[channel] = new Queue{{.context = context, .channel = channel, .cqe = entries}};
}

int ibv_destroy_cq(ibv_cq* queue) { return delete static_cast<Queue*>(queue), 0; }

int ibv_get_cq_event(ibv_comp_channel* channel, ibv_cq** queue, void** /*user*/) {
  eventfd_t count = 0;
  if (eventfd_read(channel->fd, &count) != 0) return -1;
  const std::scoped_lock lock(world().mutex);
  *queue = queue_of_channel[channel];
  return 0;
}

void ibv_ack_cq_events(ibv_cq* /*queue*/, unsigned /*count*/) {}

ibv_qp* ibv_create_qp(ibv_pd* domain, ibv_qp_init_attr* wanted) {
  return make_pair(domain->context, wanted->qp_type, wanted->send_cq, wanted->recv_cq, wanted->cap);
}

int ibv_destroy_qp(ibv_qp* base) {
  auto* pair = static_cast<Pair*>(base);
  unplug(*pair);
  log_pair(*pair);
  return delete pair, 0;
}

int ibv_query_qp(ibv_qp* pair, ibv_qp_attr* attributes, int /*mask*/, ibv_qp_init_attr* /*initial*/) {
  *attributes = static_cast<Pair*>(pair)->attributes;
  attributes->cap = static_cast<Pair*>(pair)->capacity;
  return 0;
}

int ibv_modify_qp(ibv_qp* base, ibv_qp_attr* wanted, int mask) {
  Pair& pair = *static_cast<Pair*>(base);
  const std::scoped_lock lock(world().mutex);
  const int alternate = pair.qp_type == IBV_QPT_UD ? 0 : IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE;
  if (wanted->qp_state != pair.state + 1) return EINVAL;
  if ((mask & ~alternate) != (IBV_QP_STATE | required(pair.qp_type, wanted->qp_state))) return EINVAL;
  if ((mask & IBV_QP_AV) != 0 && !setting("ROCE").empty() && wanted->ah_attr.is_global == 0) return EINVAL;
  pair.state = wanted->qp_state;
  ibv_qp_attr& set = pair.attributes;
  if (pair.state == IBV_QPS_INIT) {
    set = {.qkey = wanted->qkey,
           .qp_access_flags = wanted->qp_access_flags,
           .pkey_index = wanted->pkey_index,
           .port_num = wanted->port_num};
  } else if (pair.state == IBV_QPS_RTR) {
    set.ah_attr = wanted->ah_attr, set.path_mtu = wanted->path_mtu;
    set.dest_qp_num = wanted->dest_qp_num, set.rq_psn = wanted->rq_psn;
  } else {
    set.sq_psn = wanted->sq_psn, set.max_rd_atomic = wanted->max_rd_atomic;
    set.alt_ah_attr = wanted->alt_ah_attr, set.alt_port_num = wanted->alt_port_num;
    pair.has_alternate = (mask & IBV_QP_ALT_PATH) != 0 && wanted->path_mig_state == IBV_MIG_REARM;
  }
  return 0;
}

ibv_ah* ibv_create_ah(ibv_pd* domain, ibv_ah_attr* path) {
  return new Handle{{domain->context, domain}, *path};
}

int ibv_destroy_ah(ibv_ah* handle) { return delete static_cast<Handle*>(handle), 0; }

int ibv_destroy_srq(ibv_srq* queue) {
  const std::scoped_lock lock(world().mutex);
  world().shared_queues.erase(static_cast<SharedQueue*>(queue)->number);
  return delete static_cast<SharedQueue*>(queue), 0;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
