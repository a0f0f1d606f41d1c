/** In UTC, so that everyone who is sent a report reads the same time. */
export const timeText = (iso: string): string => `${iso.slice(0, 10)} ${iso.slice(11, 16)} UTC`;
