-- wrk's own report stops at p99, and rounds.
function done(summary, latency)
  io.write(string.format('{"rate": %f, "p50": %f, "p999": %f}\n', 1e6 * summary.requests / summary.duration,
    latency:percentile(50) / 1000, latency:percentile(99.9) / 1000))
end
