import js from "@eslint/js";

// The type checker knows Node's globals, and reports names that are not defined.
export default [js.configs.recommended, { rules: { "no-undef": "off", eqeqeq: "error", "prefer-const": "error" } }];
