import type { CellResult } from '../../contract/result.ts';

type Measured = Pick<CellResult, 'server' | 'generator' | 'operations'>;

/**
 * The least that was seen. A busy machine only ever lengthens a ping, and no trip is longer than the fastest
 * event divided by its statements.
 */
export function leastRoundTripMs({ server, generator, operations }: Measured): number | null {
  const pings = [server.roundTripMs, generator.roundTripMs?.min].flatMap((ms) => ms ?? []);
  const ceilings = operations.flatMap(({ events, queries, latencyMs, serviceMs }) => {
    const fastestMs = (serviceMs ?? latencyMs).min;
    return fastestMs === null ? [] : fastestMs / Math.max((queries?.total ?? 0) / events, 1);
  });
  return pings.length ? Math.min(...pings, ...ceilings.filter(Number.isFinite)) : null;
}
