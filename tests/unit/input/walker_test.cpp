#include "input/walker.h"

#include "base/os/parallel.h"
#include "fuzz/input_targets.h"
#include "input/memory_source.h"
#include "support/importing.h"
#include "unit/expect.h"
#include "unit/generate.h"

namespace fabscope::test {
namespace {

using NamedFiles = std::vector<std::pair<std::string, std::string>>;

std::string rest_of(input::Stream& stream) {
  stream.fill(SIZE_MAX);
  return std::string(stream.text());
}

/// Keeps each member for later, as the importer of captures does.
class Collector final : public input::Visitor {
 public:
  explicit Collector(const std::string& bytes) {
    walk({"top"}, std::make_unique<input::MemorySource>(as_bytes(bytes)), *std::make_shared<input::Spool>(),
         *this);
  }

  void visit(input::Member& member) override {
    folders.emplace_back(member.origin.folder());
    deferred_.push_back(member.defer().value());
  }
  void pass_over(const input::Origin& /*origin*/) override {}
  void end_archive(const input::MemberTree& /*members*/) override {}
  void note_loss(const std::string& /*archive*/, const Error& why) override { losses.push_back(why.message); }

  [[nodiscard]] NamedFiles whole_files() const {
    NamedFiles files;
    for (const input::DeferredFile& file : deferred_) {
      input::Stream stream = file.open().value();
      std::string content = rest_of(stream);
      if (!stream.failure()) files.emplace_back(file.name, std::move(content));
    }
    return files;
  }

  std::vector<std::string> folders;
  std::vector<std::string> losses;

 private:
  std::vector<input::DeferredFile> deferred_;
};

NamedFiles any_files() {
  NamedFiles files(1 + any_below(4));
  for (std::size_t index = 0; index < files.size(); ++index)
    files[index] = {fmt::format("dir/{}", index),
                    "plain text" + std::string(as_text(any_bytes(any_below(1500))))};
  return files;
}

TEST(Walker, ACutArchiveGivesItsWholeMembersAndSaysThatItIsCut) {
  EXPECT_TRUE(rc::check([] {
    NamedFiles files = any_files();
    const std::string tar = tar_of(files);
    for (auto& [name, content] : files) name.insert(0, "top:");
    const Collector whole(tar);
    RC_ASSERT(whole.whole_files() == files);
    RC_ASSERT(whole.losses.empty());

    // Half of the cuts fall between two blocks. None leaves the mark at the end.
    const std::size_t size = 512 + any_below(tar.size() - 1535);
    const Collector cut(tar.substr(0, any_below(2) == 0 ? size : size / 512 * 512));
    const NamedFiles read = cut.whole_files();
    files.resize(read.size());
    RC_ASSERT(read == files);
    RC_ASSERT(cut.losses == std::vector<std::string>{"the archive is cut short"});
  }));
}

TEST(Walker, AMemberKnowsItsFolder) {
  const std::string inner = tar_of({{"a", "text"}, {"./host/b", "text"}});
  EXPECT_THAT(Collector(tar_of({{"c", "text"}, {"dir/inner", inner}})).folders,
              ElementsAre("top", "top:dir/inner", "top:dir/inner:host"));
}

TEST(Walker, DamageAnywhereGivesEvidenceOrAProblem) {
  const std::string tar =
      tar_of({{"conf", "SwitchName=s Nodes=n[1-2]\n"},
              {"inner", tar_of({{"plan", "Node A,Port A,Node B,Port B\nleaf1,1,n1,1\n"}})}});
  EXPECT_TRUE(rc::check([&] {
    const Buffer damaged = mutated({tar.begin(), tar.end()});
    fuzz::any_input(damaged);
    fuzz::found_file(after(damaged, any_below(5) * 512));
  }));
}

TEST(Budget, EndsEveryStreamOfAFileWithTooManyMembers) {
  const auto budget = std::make_shared<input::Budget>();
  for (std::uint64_t count = 0; count < input::kMaxMembers; ++count) budget->count_member();
  EXPECT_FALSE(budget->excess());
  budget->count_member();
  input::Stream stream(
      budget->meter(std::make_unique<input::MemorySource>(as_bytes(std::string_view("text"))), 0));
  EXPECT_FALSE(stream.fill(1));
  EXPECT_THAT(stream.error().value_or(Error{}).message, HasSubstr("more than 1,000,000 members"));
}

TEST(Spool, KeepsApartTheCopiesThatThreadsAddAtOnce) {
  constexpr std::size_t kCopies = 8;
  const auto original = [](std::size_t index) {
    return std::string(1'000'000 + index, static_cast<char>(index));
  };
  const auto spool = std::make_shared<input::Spool>();
  std::vector<input::OpenStream> copies(kCopies);
  for_each_in_parallel(kCopies, [&](std::size_t index) {
    const std::string bytes = original(index);
    input::Stream stream(std::make_unique<input::MemorySource>(as_bytes(bytes)));
    copies[index] = spool->add(stream).value();
  });
  for (std::size_t index = 0; index < kCopies; ++index) {
    input::Stream stream = copies[index]().value();
    EXPECT_TRUE(rest_of(stream) == original(index));
  }
}

}  // namespace
}  // namespace fabscope::test
