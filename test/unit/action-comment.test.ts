// The action's comment, against a stand-in for GitHub's three routes of issue comments.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { run } from '../../cli/local-servers/programs.ts';
import { listen } from '../support/aws/http.ts';
import { ROOT, useFolder } from '../support/cli.ts';

const folder = useFolder();

it('keeps one comment up to date, among many others, and never fails the build', async () => {
  const comments = Array.from({ length: 120 }, (_, id) => ({ id, body: 'Looks good.' }));
  const github = await listen(async ({ method, url, headers }, sent) => {
    if (headers.authorization !== 'Bearer writer') return { status: 403, body: '{}' };
    const { pathname, searchParams } = new URL(url, 'http://local');
    const [size, page] = ['per_page', 'page'].map((name) => Number(searchParams.get(name)));
    const route = `${method} ${pathname.replace('/repos/acme/shop/issues/', '')}`;
    if (route === 'GET 7/comments')
      return { status: 200, body: JSON.stringify(comments.slice((page - 1) * size, page * size)) };
    const id =
      route === 'POST 7/comments' ? comments.length : Number(/^PATCH comments\/(\d+)$/.exec(route)[1]);
    comments[id] = { id, ...JSON.parse(sent.toString()) };
    return { status: 200, body: JSON.stringify(comments[id]) };
  });
  onTestFinished(() => void github.stop());

  async function comment(runId: number, report: string | null, more = {}, isPull = true) {
    const [reportPath, eventPath] = [join(folder, 'dbswarm-report.md'), join(folder, 'event.json')];
    rmSync(reportPath, { force: true });
    if (report) writeFileSync(reportPath, report);
    writeFileSync(
      eventPath,
      JSON.stringify(isPull ? { pull_request: { number: 7, head: { sha: `sha${runId}` } } } : {}),
    );
    const env = {
      ...{ GITHUB_API_URL: github.url, GITHUB_SERVER_URL: github.url, GITHUB_REPOSITORY: 'acme/shop' },
      ...{ GITHUB_EVENT_PATH: eventPath, GITHUB_RUN_ID: String(runId), RUNNER_TEMP: folder },
      ...{ INPUT_COMMENT: 'true', INPUT_GITHUB_TOKEN: 'writer', INPUT_JOB: 'gate.yaml', ...more },
    };
    const { stdout } = await run(process.execPath, [join(ROOT, 'action/comment.js')], { env });
    return [stdout, ...comments.slice(120).map(({ body }) => body.split('\n')[1])];
  }

  expect(await comment(1, '## off', { INPUT_COMMENT: 'false' })).toEqual(['']);
  expect(await comment(1, '## a push', {}, false)).toEqual(['']);
  expect(await comment(1, '## failed')).toEqual(['', '## failed']);
  expect(await comment(3, '## passed')).toEqual(['', '## passed']);
  expect(comments[120].body).toContain('For commit sha3');
  expect(await comment(2, '## late')).toEqual(['', '## passed']);
  expect(await comment(4, null)).toEqual(['', '## dbswarm could not run the job']);
  expect((await comment(4, '## other', { INPUT_COMMENT: 'mariadb' })).slice(2)).toEqual(['## other']);
  expect((await comment(5, '## fork', { INPUT_GITHUB_TOKEN: 'reader' }))[0]).toMatch(
    /^::warning::.*pull-requests: write/,
  );
});
