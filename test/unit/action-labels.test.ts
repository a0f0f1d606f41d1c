// Which branch the action gives a job, and so which baseline the job joins.
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT, useFolder } from '../support/cli.ts';

const folder = useFolder();
const workspace = useFolder();

function labels(name: string, event: object, more = {}): string {
  const path = join(folder, 'event.json');
  writeFileSync(path, JSON.stringify(event));
  const env = {
    PATH: process.env.PATH,
    ...{ GITHUB_EVENT_NAME: name, GITHUB_EVENT_PATH: path, GITHUB_WORKSPACE: folder },
    ...{ GITHUB_REPOSITORY: 'acme/shop', GITHUB_REF_NAME: 'main', GITHUB_SHA: 'base', ...more },
  };
  const printed = execFileSync(process.execPath, [join(ROOT, 'action/labels.js')], { env, encoding: 'utf8' });
  return printed.trim().replace('\n', ' ');
}

const pull_request = { number: 7, head: { sha: 'head', ref: 'main' } };
const run = (event: string, more = {}) => ({
  workflow_run: { event, head_branch: 'main', head_sha: 'head', pull_requests: [], ...more },
});

it.each([
  ['push', {}, 'branch=main commit=base'],
  ['schedule', {}, 'branch=main commit=base'],
  ['pull_request_target', { pull_request }, 'branch=7/merge commit=head'],
  ['repository_dispatch', { client_payload: { pull_request } }, 'branch=7/merge commit=head'],
  ['issue_comment', { issue: { number: 7, pull_request: {} } }, 'branch=7/merge'],
  ['issue_comment', { issue: { number: 7 } }, 'branch=main commit=base'],
  ['workflow_run', run('push'), 'branch=main commit=head'],
  ['workflow_run', run('push', { head_branch: 'next' }), 'branch=next commit=head'],
  ['workflow_run', run('pull_request', { pull_requests: [pull_request] }), 'branch=7/merge commit=head'],
  // GitHub lists no pull request from a fork, whose branch may be called main.
  ['workflow_run', run('pull_request'), 'branch=workflow_run/main commit=head'],
  [
    'check_suite',
    { check_suite: { head_branch: 'main', head_sha: 'head' } },
    'branch=check_suite/main commit=head',
  ],
  ['status', { sha: 'head' }, 'branch=status/head commit=head'],
  ['status', { sha: 'base' }, 'branch=main commit=base'],
])('labels %s with %j as %s', (name, event, expected) => expect(labels(name, event)).toBe(expected));

it('keeps out of main what a workflow on main has checked out from elsewhere', () => {
  const git = (line: string) =>
    execFileSync('git', `-c user.name=a -c user.email=a@b ${line}`.split(' '), { cwd: workspace })
      .toString()
      .trim();
  git('init -q -b faster');
  git('commit -q --allow-empty -m change');
  git('remote add origin https://example.test/acme/shop');
  const commit = git('rev-parse HEAD');
  const dispatched = (more = {}) => labels('workflow_dispatch', {}, { GITHUB_WORKSPACE: workspace, ...more });
  expect(dispatched()).toBe(`branch=workflow_dispatch/faster commit=${commit}`);
  expect(dispatched({ GITHUB_REPOSITORY: 'acme/other' })).toBe('branch=main commit=base');
  git('update-ref refs/remotes/origin/main HEAD');
  expect(dispatched()).toBe(`branch=main commit=${commit}`);
});
