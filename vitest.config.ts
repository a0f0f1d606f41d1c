import { defineConfig } from 'vitest/config';

const env = {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  CDK_DISABLE_CLI_TELEMETRY: 'true',
};

export default defineConfig({
  test: {
    // A suite waits for about half of its time, so three keep two cores busy. More would disturb their timings.
    maxWorkers: 3,
    projects: [
      {
        test: { name: 'unit', include: ['test/unit/**/*.test.ts'], env, isolate: false, testTimeout: 60_000 },
      },
      {
        test: {
          name: 'system',
          include: ['test/system/**/*.test.ts'],
          tags: [{ name: 'long', description: 'Left to `npm run test:long`, to keep `npm test` short' }],
          globalSetup: 'test/support/fetch-programs.ts',
          env,
          testTimeout: 240_000,
          hookTimeout: 240_000,
          expect: { poll: { timeout: 60_000, interval: 100 } },
        },
      },
    ],
  },
});
