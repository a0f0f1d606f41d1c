import { Cron } from 'croner';
import { messageOf } from '../base/errors.ts';
import { inputError, shown } from '../base/input/fields.ts';
import type { Timing } from '../contract/schedules.ts';

type Times = Pick<Timing, 'cron' | 'timeZone'>;

export const nextTimeOf = ({ cron, timeZone }: Times): Date | null =>
  new Cron(cron, { timezone: timeZone }).nextRun();

/** In its usual spelling, which EventBridge insists on. It takes no offset such as +02:00. */
function zoneNamed(timeZone: string): string {
  try {
    const { timeZone: known } = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions();
    if (/^[a-z]/i.test(known)) return known.toLowerCase() === timeZone.toLowerCase() ? known : timeZone;
  } catch {}
  throw inputError(['timeZone'], `must be a name such as Europe/Berlin or UTC, not ${shown(timeZone)}.`);
}

const FORM = 'It takes a minute, hour, day of the month, month and day of the week, as in "0 2 * * 1-5".';

/** Refuses what the two hosts would read differently. */
export function checkTimes(given: Times): Times {
  const cron = given.cron.trim().replace(/\s+/g, ' ');
  const times = { cron, timeZone: zoneNamed(given.timeZone.trim()) };
  const refused = (problem: string): Error => inputError(['cron'], `${shown(cron)} ${problem}`);
  const fields = cron.split(' ');
  if (/[?(]/.test(cron)) throw refused(`is in EventBridge's form, whose days have other numbers. ${FORM}`);
  const isPlain = fields.every((field) => /^([\d*,/-]|[a-z]{3})+$/i.test(field));
  if (!/^@\w+$/.test(cron) && !(isPlain && [5, 6].includes(fields.length)))
    throw refused(`cannot be read. ${FORM}`);
  if (fields.length > 1 && fields.at(-3) !== '*' && fields.at(-1) !== '*')
    throw refused('names days of both the month and the week. Make a schedule for each.');
  let next: Date | null;
  try {
    next = nextTimeOf(times);
  } catch (error) {
    throw refused(`cannot be read (${messageOf(error).replace(/^CronPattern: |\.$/g, '')}). ${FORM}`);
  }
  if (!next) throw refused('is never due.');
  return times;
}
