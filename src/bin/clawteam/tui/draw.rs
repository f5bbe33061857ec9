//! Where each panel goes on the screen, and the frame around it.
//!
//! [`Areas`] shares out the room, and each panel has a `draw_` function that fills its area with lines
//! from `render/overview/`. A panel that is not to be shown gets an empty area.

use std::ops::Range;

use clawteam::overview::Overview;
use clawteam::text;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, BorderType, Padding};

use super::detail::{Body, Detail, describe};
use super::panes::{Pane, TASK_COLUMNS};
use super::prompt::Prompt;
use super::screen::Screen;
use super::status::{self, Notice};
use crate::render::clock::Clock;
use crate::render::lines::{Lines, cut, fit, joined};
use crate::render::overview::{agents, attention, heading, hosts, landing, messages, tasks};

const ALL_COLUMNS_FROM_WIDTH: u16 = 80;
const CARDS_FROM_HEIGHT: u16 = 8;
const IN_PROGRESS_COLUMN: usize = 2;
const HOSTS_BESIDE_FROM_WIDTH: u16 = 100;
const HOSTS_BELOW_FROM_HEIGHT: u16 = 30;
const HOSTS_WIDTH: u16 = 44;
/// A panel's border and padding, on both sides together.
const FRAME_WIDTH: u16 = 4;
const FRAME_HEIGHT: u16 = 2;

pub fn screen(frame: &mut Frame, screen: &mut Screen) {
    let text_width = usize::from(frame.area().width.saturating_sub(2));
    let heading = heading::lines(&screen.overview, &screen.clock, text_width);
    let notice = screen.notice.as_ref().map(|notice| notice.lines(text_width)).unwrap_or_default();
    let legend = match &screen.prompt {
        Some(prompt) if prompt.is_confirmation() => question(prompt, text_width),
        Some(_) => vec![Line::default()],
        None => status::legend(screen, text_width),
    };

    let height_of = |lines: &Lines| Length(lines.len() as u16);
    let [top, body, above_bottom, bottom] =
        Layout::vertical([height_of(&heading), Fill(1), height_of(&notice), height_of(&legend)])
            .areas(frame.area());
    frame.render_widget(Text::from(heading), top.inner(Margin::new(1, 0)));

    frame.render_widget(Text::from(notice), above_bottom.inner(Margin::new(1, 0)));
    match &screen.prompt {
        Some(prompt) if !prompt.is_confirmation() => draw_prompt(frame, bottom, prompt),
        _ => frame.render_widget(Text::from(legend), bottom.inner(Margin::new(1, 0))),
    }

    if let Some(detail) = &mut screen.detail {
        return draw_detail(frame, body, detail, &screen.overview, &screen.clock);
    }
    let areas = Areas::within(body, &screen.overview);
    draw_attention(frame, areas.attention, screen);
    draw_agents(frame, areas.agents, screen);
    draw_hosts(frame, areas.hosts, screen);
    draw_landing(frame, areas.landing, screen);
    draw_tasks(frame, areas.tasks, screen);
    draw_messages(frame, areas.messages, screen);
}

struct Areas {
    attention: Rect,
    agents: Rect,
    hosts: Rect,
    landing: Rect,
    tasks: Rect,
    messages: Rect,
}

impl Areas {
    /// The short lists take what they need, up to a share each. Tasks and messages divide the rest.
    fn within(body: Rect, overview: &Overview) -> Self {
        // The hosts go beside the agents on a wide screen, below them on a tall one, or else nowhere.
        let host_count = hosts::shown(overview).len();
        let are_hosts_beside = host_count > 0 && body.width >= HOSTS_BESIDE_FROM_WIDTH;
        let are_hosts_below = !are_hosts_beside && body.height >= HOSTS_BELOW_FROM_HEIGHT;
        let lines_beside_agents = if are_hosts_beside { host_count } else { 0 };
        let lines_below_agents = if are_hosts_below { host_count } else { 0 };

        let [attention, agents_row, below_agents, landing, tasks, messages] = Layout::vertical([
            Length(framed_height(overview.attention.len(), body.height / 4)),
            Length(framed_height(overview.members.len().max(lines_beside_agents), body.height / 3)),
            Length(framed_height(lines_below_agents, body.height / 6)),
            Length(framed_height(landing::tasks(overview).len(), body.height / 6)),
            Fill(3),
            Fill(2),
        ])
        .areas(body);

        let width_beside_agents = if are_hosts_beside { HOSTS_WIDTH } else { 0 };
        let [agents, beside_agents] =
            Layout::horizontal([Fill(1), Length(width_beside_agents)]).areas(agents_row);

        let hosts = if are_hosts_beside { beside_agents } else { below_agents };
        Self { attention, agents, hosts, landing, tasks, messages }
    }
}

/// The height of a panel of so many lines. It stays within `most`, but shows at least one.
fn framed_height(lines: usize, most: u16) -> u16 {
    if lines == 0 {
        return 0;
    }
    let wanted = u16::try_from(lines).unwrap_or(u16::MAX).saturating_add(FRAME_HEIGHT);
    wanted.min(most.max(1 + FRAME_HEIGHT))
}

fn draw_attention(frame: &mut Frame, area: Rect, screen: &Screen) {
    let overview = &screen.overview;
    let list = List::new(Pane::Attention, attention::title(overview));
    list.draw(frame, area, screen, |in_view, width| attention::lines(overview, width)[in_view].to_vec());
}

fn draw_agents(frame: &mut Frame, area: Rect, screen: &Screen) {
    let overview = &screen.overview;
    let clock = &screen.clock;
    let list = List::new(Pane::Agents, agents::title(overview));
    list.draw(frame, area, screen, |in_view, width| agents::lines(overview, clock, width)[in_view].to_vec());
}

fn draw_hosts(frame: &mut Frame, area: Rect, screen: &Screen) {
    let border = border(hosts::title(&screen.overview), false);
    let inside = border.inner(area);
    frame.render_widget(Text::from(hosts::lines(&screen.overview, inside.width.into())), inside);
    frame.render_widget(border, area);
}

fn draw_landing(frame: &mut Frame, area: Rect, screen: &Screen) {
    let overview = &screen.overview;
    let list = List::new(Pane::Landing, landing::title(overview));
    list.draw(frame, area, screen, |in_view, width| landing::lines(overview, width)[in_view].to_vec());
}

fn draw_tasks(frame: &mut Frame, area: Rect, screen: &Screen) {
    if area.width >= ALL_COLUMNS_FROM_WIDTH {
        draw_all_task_columns(frame, area, screen);
    } else {
        draw_one_task_column(frame, area, screen);
    }
}

fn draw_all_task_columns(frame: &mut Frame, area: Rect, screen: &Screen) {
    let areas: [Rect; TASK_COLUMNS] = Layout::horizontal([Fill(1); TASK_COLUMNS]).areas(area);
    let has_room_for_cards = area.height >= CARDS_FROM_HEIGHT;

    for (index, (status, column)) in screen.overview.records.tasks.columns().into_iter().enumerate() {
        let list = List::new(Pane::Tasks(index), tasks::title(status, column));
        if has_room_for_cards {
            let list = List { lines_per_item: 2, ..list };
            list.draw(frame, areas[index], screen, |in_view, _| tasks::cards(&column[in_view]));
        } else {
            let subjects = |in_view: Range<usize>, _| column[in_view].iter().map(tasks::subject).collect();
            list.draw(frame, areas[index], screen, subjects);
        }
    }
}

/// The column with the focus, or else what is in progress.
fn draw_one_task_column(frame: &mut Frame, area: Rect, screen: &Screen) {
    let index = match screen.focus {
        Pane::Tasks(index) => index,
        _ => IN_PROGRESS_COLUMN,
    };
    let (status, column) = screen.overview.records.tasks.columns()[index];
    let title = tasks::title(status, column) + format!("  column {} of {TASK_COLUMNS}", index + 1).dim();

    let list = List::new(Pane::Tasks(index), title);
    list.draw(frame, area, screen, |in_view, width| tasks::list(&column[in_view], width));
}

fn draw_messages(frame: &mut Frame, area: Rect, screen: &Screen) {
    let entries = messages::newest_first(&screen.overview);
    let list = List::new(Pane::Messages, messages::title(&screen.overview));
    let list = List { if_empty: "No mail yet. Press m to write some.", ..list };
    list.draw(frame, area, screen, |in_view, width| messages::lines(&entries[in_view], &screen.clock, width));
}

/// A pane's items in a frame, scrolled so that the selected one is near the middle.
struct List {
    pane: Pane,
    title: Line<'static>,
    lines_per_item: usize,
    if_empty: &'static str,
}

impl List {
    fn new(pane: Pane, title: Line<'static>) -> Self {
        Self { pane, title, lines_per_item: 1, if_empty: "None" }
    }

    /// `lines_for` is given the items in view and the width, so that a long list costs no more to draw.
    fn draw(
        self,
        frame: &mut Frame,
        area: Rect,
        screen: &Screen,
        lines_for: impl FnOnce(Range<usize>, usize) -> Lines,
    ) {
        let count = self.pane.items(&screen.overview).len();
        let selected = screen.selection(self.pane);
        let has_focus = screen.focus == self.pane;
        let width = usize::from(area.width.saturating_sub(FRAME_WIDTH));
        let height = usize::from(area.height.saturating_sub(FRAME_HEIGHT));

        let most_in_view = (height / self.lines_per_item).max(1);
        let first = selected.saturating_sub(most_in_view / 2).min(count.saturating_sub(most_in_view));
        let end = count.min(first + most_in_view);

        let mut lines = Lines::new();
        for (index, line) in lines_for(first..end, width).into_iter().enumerate() {
            let line = fit(line, width);
            let is_selected =
                has_focus && screen.has_selection() && first + index / self.lines_per_item == selected;
            lines.push(if is_selected { line.to_string().reversed().into() } else { line });
        }
        if count == 0 {
            lines.push(self.if_empty.dim().into());
        }

        let mut border = border(self.title, has_focus);
        if end < count {
            border = border.title_bottom(Line::from(format!(" {} more ", count - end)).right_aligned());
        }
        frame.render_widget(Text::from(lines), border.inner(area));
        frame.render_widget(border, area);
    }
}

fn border(title: Line<'static>, has_focus: bool) -> Block<'static> {
    let block = if has_focus {
        Block::bordered().border_type(BorderType::Thick).border_style(Style::new().cyan())
    } else {
        Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().dark_gray())
    };
    // A space on each side, and not in the border's colour.
    let title = joined([Line::default(), title, Line::default()], 1).fg(Color::Reset);
    block.padding(Padding::horizontal(1)).title(title)
}

fn draw_detail(frame: &mut Frame, area: Rect, detail: &mut Detail, overview: &Overview, clock: &Clock) {
    let mut border = border(detail.full_title().bold().into(), true);
    let width = usize::from(border.inner(area).width);

    let banner = banner(detail, overview, clock, width);
    let [banner_area, inside] =
        Layout::vertical([Length(banner.len() as u16), Fill(1)]).areas(border.inner(area));
    frame.render_widget(Text::from(banner), banner_area);

    let mut out_of_view = None;
    if let Body::Screen(picture) = &mut detail.body {
        frame.render_widget(picture.show(width, inside.height.into()), inside);
        if picture.width() > width {
            out_of_view = Some(" ←→ for the rest ".to_owned());
        }
    } else if let Some(page) = detail.body.page_mut() {
        frame.render_widget(Text::from(page.show(width, inside.height.into())), inside);
        if page.lines_below() > 0 {
            out_of_view = Some(format!(" {} more ", page.lines_below()));
        }
    } else if detail.trouble.is_none() {
        frame.render_widget("Loading…".dim(), inside);
    }
    if let Some(words) = out_of_view {
        border = border.title_bottom(Line::from(words).right_aligned());
    }
    frame.render_widget(border, area);
}

/// What is true at this moment of the thing in a detail, with a rule below it. It may be empty.
fn banner(detail: &Detail, overview: &Overview, clock: &Clock, width: usize) -> Lines {
    let mut lines = Lines::new();
    if detail.follower.is_some()
        && let Some(member) = detail.target.member(overview)
    {
        lines.extend(describe::agent(member, overview, clock).into_iter().map(|line| cut(line, width)));
    }
    if detail.target.need.is_some() && detail.target.open_need(overview).is_none() {
        lines.push("This no longer needs you.".yellow().into());
    }
    if let Some(trouble) = &detail.trouble {
        lines.extend(Notice { words: trouble.clone(), colour: Color::Red }.lines(width));
    }
    if !lines.is_empty() {
        lines.push("─".repeat(width).dim().into());
    }
    lines
}

fn question(prompt: &Prompt, width: usize) -> Lines {
    Notice { words: format!("{} (y/n)", prompt.label), colour: Color::Cyan }.lines(width)
}

fn draw_prompt(frame: &mut Frame, area: Rect, prompt: &Prompt) {
    let label = format!(" {}: ", prompt.label).cyan().bold();
    let label = cut(label.into(), usize::from(area.width) * 2 / 3);
    let [label_area, rest] = Layout::horizontal([Length(label.width() as u16), Fill(1)]).areas(area);
    frame.render_widget(label, label_area);

    // The space at the end is for the cursor.
    let typed = text::harmless(&prompt.typed).replace('\n', "↵").replace('\t', " ");
    let typed = Line::from(typed + " ");
    let width = typed.width().min(rest.width.into()) as u16;
    // Aligned right, a line that is too long loses its start.
    frame.render_widget(typed.right_aligned(), Rect { width, ..rest });
    frame.set_cursor_position((rest.x + width.saturating_sub(1), rest.y));
}
