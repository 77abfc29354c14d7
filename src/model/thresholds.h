// What a site counts as a fault.
#pragma once

namespace fabscope::model {

/// docs/fabric.md gives the reason for each default, docs/physical-layer.md for those of the physical layer,
/// and docs/findings.md for those of captures.
struct Thresholds {
  /// Fewer errors than this between two sweeps are no measure of a rate.
  double least_errors = 2;
  double bit_error_rate = 1e-12;
  double bit_error_rate_12_minutes = 1e-14;
  double bit_error_rate_125_minutes = 1e-15;
  double critical_bit_error_rate = 1e-8;
  double effective_bit_error_rate = 1e-11;
  double ber_limit_factor = 1;
  double raw_bit_error_rate = 1e-6;
  double fec_tail_share = 1e-10;
  double light_margin_db = 1;
  double heat_margin_celsius = 5;
  double link_recoveries = 2;
  double link_downs = 1;
  double link_downs_a_day = 5;
  double wait_ticks_per_second = 250'000;
  double wait_share = 0.2;
  double wait_time_share = 0.01;
  double discards = 10;
  double route_imbalance = 2;
  double resend_share = 1e-5;
  double cnp_share = 0.1;
  double paused_share = 0.05;
  double slow_share = 0.2;
  double slow_latency = 2;
  double loss_share = 1e-4;
  double marked_share = 0.25;
  double time_lost_share = 0.01;
  double stray_losses = 3;
  double pause_storm_share = 0.5;
  double pause_storm_seconds = 0.1;
  double drain_share = 0.2;
};

}  // namespace fabscope::model
