/** The allow list, which clawteam writes ahead of the plugin. */
declare const LIST: {
  starts: string[];
  forms: string[];
  anyArguments: string;
  separator: string;
  guardedNames: string[];
  passingVariables: string[];
};
