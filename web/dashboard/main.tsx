import '../page.css';
import './dashboard.css';
import { render } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { savedKey, signOut } from './api.ts';
import { ComparePage } from './pages/compare.tsx';
import { DoctorPage } from './pages/doctor.tsx';
import { JobPage } from './pages/job.tsx';
import { JobsPage } from './pages/jobs.tsx';
import { NewJobPage } from './pages/new-job.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { TargetsPage } from './pages/targets.tsx';
import { TrendPage } from './pages/trend.tsx';

const MENU = { '/jobs': 'Jobs', '/targets': 'Targets', '/new': 'New job', '/doctor': 'Doctor' };

function pageAt(path: string, query: URLSearchParams) {
  const given = (name: string): string => query.get(name) ?? '';
  const id = /^\/jobs\/(\w+)\/?$/.exec(path)?.[1];
  if (id) return <JobPage key={id} id={id} />;
  if (path === '/jobs')
    return <JobsPage name={given('name')} status={given('status')} label={given('label')} />;
  if (path === '/compare') return <ComparePage job={given('job')} baseline={given('baseline')} />;
  if (path === '/trend') return <TrendPage key={given('name')} name={given('name')} />;
  if (path === '/targets') return <TargetsPage />;
  if (path === '/doctor') return <DoctorPage />;
  if (path === '/new') return <NewJobPage />;
  return (
    <>
      <h1>No such page</h1>
      <p>
        Check the address, or go to <a href="#/jobs">the jobs</a>.
      </p>
    </>
  );
}

function Dashboard() {
  const [hash, setHash] = useState(location.hash);
  const [login, setLogin] = useState({ isIn: savedKey() !== null, reason: '' });
  const main = useRef<HTMLElement>(null);
  const [, given, query] = /^#?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const path = given && given !== '/' ? given : '/jobs';

  useLayoutEffect(() => {
    addEventListener('hashchange', () => setHash(location.hash));
    addEventListener('signout', (event) => setLogin({ isIn: false, reason: (event as CustomEvent).detail }));
  }, []);
  // As after a real page load, the keyboard and a screen reader start at the top of the new page.
  useEffect(() => {
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, login.isIn]);

  return (
    <>
      <nav>
        <b>dbswarm</b>
        {login.isIn && (
          <>
            {Object.entries(MENU).map(([to, name]) => (
              <a key={to} href={`#${to}`} aria-current={to === path ? 'page' : undefined}>
                {name}
              </a>
            ))}
            <button type="button" onClick={() => signOut()}>
              Sign out
            </button>
          </>
        )}
      </nav>
      <main ref={main} tabIndex={-1}>
        {login.isIn ? (
          pageAt(path, new URLSearchParams(query))
        ) : (
          <SignInPage reason={login.reason} onDone={() => setLogin({ isIn: true, reason: '' })} />
        )}
      </main>
    </>
  );
}

render(<Dashboard />, document.getElementById('page') as HTMLElement);
