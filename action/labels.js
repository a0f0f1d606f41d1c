// Prints the labels branch and commit of the code that is measured. Baselines go by them, and for many events
// GitHub gives the default branch's whatever is checked out.

import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';

/** @typedef {{ branch?: string, commit?: string }} Labels */

const { env } = process;
const { GITHUB_EVENT_NAME: eventName = '', GITHUB_REF_NAME: ref, GITHUB_SHA: sha } = env;
const eventPath = env.GITHUB_EVENT_PATH ?? '';
const event = existsSync(eventPath) ? JSON.parse(readFileSync(eventPath, 'utf8')) : {};

/** Their ref is that of their code. A pull request's is NUMBER/merge, so a fork's own main is never main. */
const EXACT_EVENTS = [
  'push',
  'pull_request',
  'pull_request_review',
  'pull_request_review_comment',
  'merge_group',
];

/** @type {(...args: string[]) => string | undefined} */
function git(...args) {
  const { status, stdout } = spawnSync('git', args, { cwd: env.GITHUB_WORKSPACE, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}

/**
 * Nothing unless the workspace has this repository at another commit than the ref's.
 * @type {() => Labels | undefined}
 */
function otherCheckout() {
  const origin = git('remote', 'get-url', 'origin')?.replace(/\.git$/, '');
  const commit = git('rev-parse', 'HEAD');
  if (!origin?.endsWith(`${env.GITHUB_REPOSITORY}`) || !commit || commit === sha) return undefined;
  // The branch may have moved on since the event.
  if (commit === git('rev-parse', `refs/remotes/origin/${ref}`)) return { branch: ref, commit };
  return { branch: `${eventName}/${git('branch', '--show-current') || commit.slice(0, 7)}`, commit };
}

/**
 * What the event is about, unless that is the ref.
 * @type {() => Labels | undefined}
 */
function eventSubject() {
  const pull =
    event.pull_request ?? event.client_payload?.pull_request ?? (event.issue?.pull_request && event.issue);
  if (pull?.number) return { branch: `${pull.number}/merge`, commit: pull.head?.sha };

  const run = event.workflow_run ?? event.check_suite ?? event.check_run?.check_suite;
  const commit = run?.head_sha ?? (eventName === 'status' ? event.sha : undefined);
  if (!commit) return undefined;
  // Runs of other events may themselves be about a pull request.
  const isOwnBranch = ['push', 'schedule', 'workflow_dispatch'].includes(run?.event);
  if (isOwnBranch) return { branch: run.head_branch, commit };
  if (!event.workflow_run && commit === sha) return undefined;
  const number =
    run?.event === 'pull_request' && run.pull_requests?.length === 1 && run.pull_requests[0].number;
  return {
    branch: number ? `${number}/merge` : `${eventName}/${run?.head_branch ?? commit.slice(0, 7)}`,
    commit,
  };
}

/** @type {() => Labels} */
function measuredCode() {
  if (EXACT_EVENTS.includes(eventName)) return { branch: ref, commit: sha };
  const [subject, checkout] = [eventSubject(), otherCheckout()];
  if (!subject || (checkout && subject.branch === ref && checkout.commit !== subject.commit))
    return checkout ?? { branch: ref, commit: sha };
  return { branch: subject.branch, commit: subject.commit ?? checkout?.commit };
}

for (const [name, value] of Object.entries(measuredCode())) if (value) console.log(`${name}=${value}`);
