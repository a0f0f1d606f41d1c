export const EXIT = {
  ok: 0,
  couldNotMeasure: 1,
  badInput: 2,
  SIGINT: 130,
  SIGTERM: 143,
} as const;
