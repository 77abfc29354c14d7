// A request to a subnet or performance administrator, and the table that comes back.
#pragma once

#include <string>
#include <vector>

#include "base/result.h"
#include "wire/record.h"

namespace fabscope::wire {

inline constexpr std::uint8_t kPaClass = 0x32;
inline constexpr std::uint32_t kPaOui = 0x00066a;
inline constexpr std::uint8_t kOmniPathVersion = 0x80;
inline constexpr std::size_t kOmniPathMadSize = 2048;

/// Names one of the PA's images. All zeros is the newest.
struct ImageId {
  std::uint64_t number = 0;
  std::int32_t offset = 0;
  std::uint32_t time = 0;
};

class Request {
 public:
  explicit Request(const RecordType& type);

  /// Whether the type can be chosen by this, and its field is wide enough.
  [[nodiscard]] bool can_hold(By by, std::uint64_t value) const;
  [[nodiscard]] bool can_hold(By by, Bytes value) const;

  /// The type must have the selector. A value that is too wide is cut.
  Request& where(By by, std::uint64_t value);
  Request& where(By by, Bytes value);
  Request& where(ImageId image);
  /// InfiniBand's SA keeps some records from those who lack its key.
  Request& with_key(std::uint64_t key);

  [[nodiscard]] const RecordType& type() const { return *type_; }
  /// With no transaction id.
  [[nodiscard]] const std::vector<std::uint8_t>& mad() const { return mad_; }

 private:
  const Field& choose(std::string_view field, std::uint64_t components);
  const Field& choose(By by);
  MutableBytes record();

  const RecordType* type_;
  std::vector<std::uint8_t> mad_;
};

/// Records of one type, each known to be whole.
class RecordTable {
 public:
  /// Of a reply whose status is zero. An error says why it cannot be one to a request for `type`.
  static Result<RecordTable> of(const RecordType& type, Bytes mad);

  [[nodiscard]] std::size_t size() const { return bytes_.size() / stride_; }
  [[nodiscard]] bool empty() const { return bytes_.empty(); }
  [[nodiscard]] Bytes operator[](std::size_t index) const {
    return Bytes(bytes_).subspan(index * stride_, stride_);
  }

  /// They borrow from the table. `Record` must be the layout of its type.
  template <const Layout& Record>
  [[nodiscard]] std::vector<View<Record>> views() const& {
    std::vector<View<Record>> all;
    all.reserve(size());
    for (std::size_t index = 0; index < size(); ++index) all.push_back(*View<Record>::of((*this)[index]));
    return all;
  }
  template <const Layout& Record>
  void views() const&& = delete;

  /// The reply was only the start of the table.
  [[nodiscard]] bool is_cut_short() const { return cut_short_; }

 private:
  /// Undoes what the manager did to some fields on the way out.
  void restore(const RecordType& type);

  std::vector<std::uint8_t> bytes_;
  std::size_t stride_ = 1;
  bool cut_short_ = false;
};

/// What the administrators mean by a status of their own. Empty for any other.
std::string_view status_meaning(Recipient recipient, std::uint16_t status);

/// Linux takes a PA reply for one of a vendor class, whose header is 16 bytes shorter, and so leaves those
/// in every segment that it joins. Removes them, and gives the new length.
std::size_t drop_repeated_pa_headers(MutableBytes mad);

}  // namespace fabscope::wire
