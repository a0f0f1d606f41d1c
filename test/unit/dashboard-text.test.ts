import { describe, expect, it } from 'vitest';
import { toJsonSchema } from '../../api/openapi.ts';
import { parseDocument } from '../../shared/base/input/document.ts';
import { jobInput } from '../../shared/contract/job.ts';
import { parseTarget } from '../../shared/contract/targets/parse-target.ts';
import { targetInput } from '../../shared/contract/targets/target-input.ts';
import { offersAt } from '../../web/dashboard/editor/completions.ts';
import { withTargets } from '../../web/dashboard/job-text.ts';
import { labelsIn } from '../../web/dashboard/labels.ts';
import { optionsText } from '../../web/dashboard/target-text.ts';

describe('a tick on a target', () => {
  it.each([
    ['a: 1e3\ntargets: [x] # mine\nb: 007\n', 'a: 1e3\ntargets: [p, q] # mine\nb: 007\n'],
    ['targets:\n  - x\n  - y\nb: 1.50', 'targets: [p, q]\nb: 1.50'],
    ['targets:\nb: 1', 'targets: [p, q]\nb: 1'],
    ['targets: x,y\r\nb: 1\r\n', 'targets: [p, q]\r\nb: 1\r\n'],
    ['# Mine\n  a: 1\n  b: 2', '# Mine\n  targets: [p, q]\n  a: 1\n  b: 2'],
    ['```yaml\na:\u00a01\n```', '```yaml\ntargets: [p, q]\na:\u00a01\n```'],
    ['// Mine\n{"a": 1}', '// Mine\n{"targets": ["p","q"], "a": 1}'],
    ['{"targets": "x", "a": 1}', '{"targets": ["p","q"], "a": 1}'],
  ])('changes nothing else in %j', (before, after) => {
    expect(withTargets(before, ['p', 'q'])).toBe(after);
  });

  it('is refused where it would change more', () => {
    expect(() => withTargets('targets: &all [x]\nother: *all', ['p'])).toThrow('Type them in the file');
  });
});

describe("the editor's completions", () => {
  const schema = toJsonSchema(jobInput, 'input');
  const offers = (marked: string): string[] => {
    const at = marked.indexOf('|');
    return offersAt(schema, marked.replace('|', ''), at, at).map(({ apply }) => apply);
  };

  it.each([
    ['name: a\n|\nwarmup: 1s', 'duration: '],
    ['pairing: |', 'turns'],
    ['diff: [plans, |]', 'results'],
    ['diff:\n  - |', 'results'],
    ['capacity:\n  |', 'slo: '],
    ['capacity: { | }', 'slo: '],
    ['workloads:\n  - use: http\n    |\nname: a', 'vary: '],
    ['|: 5s', 'duration'],
  ])('of %j have %j', (marked, offer) => {
    expect(offers(marked)).toContain(offer);
  });

  it('have no key that is there already, none of another level, and nothing in a comment', () => {
    expect(offers('name: a\n|')).not.toContain('name: ');
    expect(offers('capacity:\n  |')).toEqual(['slo: ', 'precision: ']);
    expect(offers('# |')).toEqual([]);
  });
});

it.each([
  { url: 'mysql://u@h/d', replicas: ['r:3307', 'mysql://o%40x@r2/e'], tls: 'required', allowWrites: false },
  { url: 'mysql://u@h/d', shards: '[::1]:1', group: '007', pricePerHour: 1.5, allowServerChanges: true },
  { url: 'https://h/p', shards: ['h2:8443'], maxConnections: 5, metricsUrl: 'http://h:9100/metrics' },
])('the form of the target %j registers it as it was', (body) => {
  const { target } = parseTarget('t', body);
  const { value } = parseDocument(optionsText(target, Object.keys(targetInput.shape)), 'It');
  expect(parseTarget('t', { ...value, url: target.url }).target).toEqual(target);
});

it('labels are read as people type them', () => {
  expect(labelsIn(' branch = main,os=linux  note=a, b c ')).toEqual([
    'branch=main',
    'os=linux',
    'note=a, b c',
  ]);
});
