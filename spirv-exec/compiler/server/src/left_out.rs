//! Keeps Polly out of the program.
//!
//! LLVM's list of extensions mentions it on a path that never runs here, and its constructors would run at every start.

#[unsafe(export_name = "_Z18getPollyPluginInfov")]
extern "C" fn polly_plugin_info() {
    unreachable!("Polly is left out")
}
