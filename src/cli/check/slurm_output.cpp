#include "cli/check/slurm_output.h"

#include "base/text/host_list.h"
#include "cli/console.h"
#include "verdict/slurm/drain.h"
#include "verdict/slurm/needs.h"
#include "verdict/slurm/resume.h"

namespace fabscope::cli {

void SlurmOutput::add_to(std::vector<Option>& options) {
  options.push_back(
      {"--sinfo", "FILE",
       "Slurm's nodes, from: sinfo -h -N -o '%N %T %E'. For the formats drain, scontrol and resume",
       &sinfo_});
}

Result<> SlurmOutput::check_usage(const std::string& format, bool is_about_past) const {
  if (sinfo_ && (format == "text" || format == "json"))
    return fail("--sinfo goes with --format drain, scontrol or resume");
  if (!acts_on_present(format)) return {};
  if (!sinfo_)
    return fail(
        "--format {} must know who drained which node; give it the output of sinfo -h -N -o '%N %T %E' with "
        "--sinfo FILE",
        format);
  if (is_about_past)
    return fail("--format {} acts on the present, so it does not go with --since, --until or --at", format);
  return {};
}

Result<> SlurmOutput::read_nodes() {
  if (!sinfo_) return {};
  Result<verdict::SlurmNodes> nodes = read_text_file(*sinfo_, verdict::read_sinfo);
  if (!nodes) return fail(nodes.error());
  nodes_ = std::move(*nodes);
  return {};
}

void SlurmOutput::print(Console& console, const std::string& format, const model::Verdict& verdict,
                        const model::Evidence& evidence, const model::Policy& policy) const {
  if (format == "resume") {
    const verdict::ResumeList list = verdict::hosts_to_resume(verdict, evidence, policy, nodes_);
    for (const std::string& host : list.hosts) console.print(host + '\n');
    for (const std::string& remark : list.remarks) Console::say(remark);
    return;
  }
  const verdict::DrainList list = verdict::hosts_to_drain(verdict, evidence, policy, nodes_);
  for (const auto& [host, finding] : list.hosts) {
    if (format == "drain") {
      console.print(host + '\n');
    } else if (!nodes_.at(plain_host_name(host)).is_drained()) {
      // A node that fabscope has drained keeps its first reason, whose time says since when.
      console.print(fmt::format("scontrol update NodeName={} State=DRAIN Reason='{}'\n", host,
                                verdict::reason_for(*finding, verdict::needs_of(*finding))));
    }
  }
  for (const std::string& remark : list.remarks) Console::say(remark);
}

}  // namespace fabscope::cli
