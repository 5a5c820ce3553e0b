import js from "@eslint/js";

export default [
  { ignores: ["**/dist/", "**/target/"] },
  js.configs.recommended,
  {
    files: ["**/*.{js,mjs}"],
    rules: {
      // tsc already checks every name, against the types of the runtime that the file is for.
      "no-undef": "off",
      eqeqeq: "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  {
    // The launcher's stdout is the MCP stream.
    files: ["shells/npm/bin/**", "shells/npm/launch.js"],
    rules: { "no-console": ["error", { allow: ["error"] }] },
  },
];
