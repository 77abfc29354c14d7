#include "cli/page/page.h"

namespace fabscope::cli {

Result<> write_page(const std::string& /*path*/, const evidence::Evidence& /*evidence*/,
                    const evidence::Verdict& /*verdict*/, const std::vector<std::string>& /*captures*/) {
  return fail("this build cannot write a page");
}

}  // namespace fabscope::cli
