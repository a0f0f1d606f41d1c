// List prices in us-east-1, in US dollars. Every cost that dbswarm states is an estimate made from these.

export const LAMBDA_GB_SECOND_USD = 0.0000133334;
export const TRANSITION_USD = 0.000025;
/** Between zones: a cent on each side. */
export const ZONE_GB_USD = 0.02;
/** Lambda's 625 Mbit/s. */
export const WORKER_BYTES_A_SECOND = 625e6 / 8;

export const HOURS_A_MONTH = 730;
export const SECRET_MONTH_USD = 0.4;
/** For each zone that it is in. */
export const INTERFACE_ENDPOINT_HOUR_USD = 0.01;
