import { useState } from 'preact/hooks';
import { formatFigure, printable } from '../../../shared/base/text/format.ts';
import { allowsServerChanges, factsOf } from '../../../shared/contract/targets/protocols.ts';
import type { Target, TargetCheck } from '../../../shared/contract/targets/target.ts';
import { isPooled } from '../../../shared/planning/pinning.ts';
import { allPrintable } from '../../../shared/reports/model/report-model.ts';
import { Heads, Scroller } from '../../parts/data-table.tsx';
import { Loading, Problem, useAction, useLoad } from '../../parts/loading.tsx';
import { Tag } from '../../parts/statement-list.tsx';
import { api } from '../api.ts';
import { useTitle } from '../navigation.ts';

export const NoTargets = () => (
  <p class="notice">
    No targets yet. Register one with <code>dbswarm target add NAME mysql://user:password@host/db</code>, then
    reload this page.
  </p>
);

function Checked({ check }: { check: TargetCheck }) {
  const { reachable, error, version, tls, roundTripMs, databaseExists, rights, limits } = check;
  const facts = [
    error?.message,
    version,
    reachable && (tls ?? 'no TLS'),
    roundTripMs !== null && `round trip ${formatFigure(roundTripMs)} ms`,
    check.zone,
    limits?.maxConnections &&
      `${limits.connectionsInUse ?? '?'} of ${limits.maxConnections} connections in use`,
    limits?.readOnly && 'read-only',
    databaseExists === false && 'the database does not exist',
    rights?.missing.length && `lacks the rights ${rights.missing.join(', ')}`,
    ...check.warnings.map(({ message }) => message),
  ];
  return (
    <>
      <Tag tone={reachable && !error ? 'pass' : 'fail'} text={reachable ? 'reachable' : 'unreachable'} />{' '}
      {facts.filter(Boolean).join(' · ')}
    </>
  );
}

function TargetRow({ target }: { target: Target }) {
  const [result, setResult] = useState<TargetCheck>();
  const check = useAction(async () => {
    setResult(undefined);
    setResult(allPrintable(await api().targets.check(target.name)));
  });
  const rules = [
    target.group && `group ${target.group}`,
    isPooled(target) && 'pooled',
    !target.allowWrites && 'no writes',
    allowsServerChanges(target) && 'server changes allowed',
    factsOf(target).refusesCustomSql && 'no custom SQL',
    target.maxConnections && `at most ${target.maxConnections} connections`,
  ];
  return (
    <tr>
      <td class="wraps">{target.name}</td>
      <td class="address">{printable(target.url)}</td>
      <td>{printable(rules.filter(Boolean).join(', ')) || 'none'}</td>
      <td>
        <button type="button" aria-label={`Check ${target.name}`} onClick={check.run}>
          Check
        </button>
      </td>
      <td class="wraps" aria-live="polite">
        {result && <Checked check={result} />}
        {!result && !check.error && <span class="quiet">{check.isBusy ? 'Checking…' : 'Not checked'}</span>}
        <Problem error={check.error} />
      </td>
    </tr>
  );
}

export function TargetsPage() {
  useTitle('Targets');
  const loaded = useLoad('targets', () => api().targets.list());
  return (
    <>
      <h1>Targets</h1>
      <p class="quiet">A check has a worker connect to the target. It sends no load.</p>
      <Loading what="targets" loaded={loaded}>
        {(items) =>
          items.length === 0 ? (
            <NoTargets />
          ) : (
            <Scroller label="Targets">
              <table>
                <Heads names={['name', 'address', 'rules', 'check', 'result']} />
                <tbody>
                  {items.map((target) => (
                    <TargetRow key={target.name} target={target} />
                  ))}
                </tbody>
              </table>
            </Scroller>
          )
        }
      </Loading>
    </>
  );
}
