export const EXIT = {
  ok: 0,
  couldNotMeasure: 1,
  badInput: 2,
  thresholdFailed: 3,
  inconclusive: 4,
  SIGINT: 130,
  SIGTERM: 143,
} as const;
